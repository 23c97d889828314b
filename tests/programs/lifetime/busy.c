/*
 * Makes new stacks, threads, processes and blocks until it is killed. The count of the target's
 * calls, by at most four threads at a time, is in the file "count".
 */
#include "hazards/hazard.h"

static long *count;

OPAQUE void target(long *counter)
{
	__atomic_add_fetch(counter, 1, __ATOMIC_RELAXED);
}

OPAQUE void wander(unsigned long path)
{
	if (path <= 1) {
		target(count);
		free(used(malloc(*count % 500)));
	} else if (path % 2) {
		wander(path / 2);
		__asm__ volatile("nop");
	} else {
		wander(path / 2);
		__asm__ volatile("");
	}
}

static void *worker(void *unused)
{
	for (int i = 0; i < 50; i++)
		wander(*count % 4096 + 4096);
	return NULL;
}

int main(void)
{
	int fd = open("count", O_RDWR);

	count = mmap(NULL, sizeof(*count), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(count != MAP_FAILED && write(STDOUT_FILENO, "!", 1) == 1);
	alarm(60);
	for (;;) {
		pid_t child = fork();

		run_threads(2, worker);
		if (child == 0)
			_exit(0);
		await_success(child);
	}
}
