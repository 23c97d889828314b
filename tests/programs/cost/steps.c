/* Prints how many instructions a malloc and free pair takes, 20 frames deep, by single-stepping. */
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <x86intrin.h>

#define FRAMES 20
/* _start, two of libc's, main, the last call of descend, and fewest_steps. */
#define OTHER_FRAMES 6
#define WARM_UP_PAIRS 20000
#define STEPPED_PAIRS 20
#define TRAP_FLAG 0x100ULL

static volatile long steps;
static void *volatile block;

static void count_step(int signal)
{
	(void)signal;
	steps++;
}

/* The least of several pairs, since the profiler's periodic work falls into a few. */
__attribute__((noipa)) static long fewest_steps(int pairs, int stepped)
{
	long fewest = LONG_MAX;

	for (int left = pairs; left > 0; left--) {
		steps = 0;
		__writeeflags(__readeflags() | (left <= stepped ? TRAP_FLAG : 0));
		block = malloc(40);
		free(block);
		__writeeflags(__readeflags() & ~TRAP_FLAG);
		if (left <= stepped && steps < fewest)
			fewest = steps;
	}
	return fewest;
}

__attribute__((noipa)) static long descend(int frames)
{
	long result = frames > 0 ? descend(frames - 1) : fewest_steps(WARM_UP_PAIRS, STEPPED_PAIRS);

	__asm__ volatile("" : "+r"(result));
	return result;
}

int main(void)
{
	signal(SIGTRAP, count_step);
	printf("%ld\n", descend(FRAMES - OTHER_FRAMES));
	return 0;
}
