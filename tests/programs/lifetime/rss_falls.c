/* With a second thread alive, holds 64 MiB and then gives it back, each until a line comes. */
#include "hazards/hazard.h"

#include <poll.h>

static void *idle(void *unused)
{
	for (;;)
		pause();
}

static void allocate_until_told(void)
{
	char line;

	while (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 2) == 0)
		free(used(malloc(100)));
	CHECK(read(STDIN_FILENO, &line, 1) == 1);
}

int main(void)
{
	const size_t size = 64 << 20;

	start_thread(idle, NULL);
	void *block = used(memset(malloc(size), 1, size));

	allocate_until_told();
	free(block);
	allocate_until_told();
}
