/*
 * Holds 64 MiB and then gives it back, each until a line comes. Meanwhile it allocates, beside a
 * second thread or, with any argument, alone and without a rest.
 */
#include "hazards/hazard.h"

#include <poll.h>
#include <sys/mman.h>

static void *idle(void *unused)
{
	for (;;)
		pause();
}

static void allocate_until_told(int rest_ms)
{
	char line;

	while (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, rest_ms) == 0)
		free(used(malloc(100)));
	CHECK(read(STDIN_FILENO, &line, 1) == 1);
}

int main(int argc, char **argv)
{
	const size_t size = 64 << 20;
	const int rest_ms = argc > 1 ? 0 : 2;

	(void)argv;
	if (rest_ms != 0)
		start_thread(idle, NULL);
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	allocate_until_told(rest_ms);
	CHECK(munmap(memory, size) == 0);
	allocate_until_told(rest_ms);
}
