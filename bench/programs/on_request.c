/* For each line of input, prints the least CPU time of a malloc and free, and of a call, in ns. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define ROUNDS 100000
#define TRIES 15

static void *volatile block;

__attribute__((noipa)) void allocate(void)
{
	block = malloc(64);
	free(block);
}

__attribute__((noipa)) void probed(void)
{
	block = NULL;
}

static double now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

__attribute__((noipa)) static double least_ns(void (*step)(void))
{
	double least = 1e9;

	for (int try = 0; try < TRIES; try++) {
		const double start = now_ns();

		for (int i = 0; i < ROUNDS; i++)
			step();

		const double each = (now_ns() - start) / ROUNDS;

		least = each < least ? each : least;
	}
	return least;
}

int main(void)
{
	for (int byte; (byte = getchar()) != EOF;)
		if (byte == '\n')
			dprintf(1, "%f %f\n", least_ns(allocate), least_ns(probed));
	return 0;
}
