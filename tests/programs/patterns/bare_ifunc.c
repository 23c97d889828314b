/* A library with an IFUNC and no initializer, when it is linked with -nostdlib. */
#include "tally.h"

static volatile long steps;

static APART void step(void)
{
	steps++;
}

static void run_steps(int times)
{
	REPEAT(times) step();
}

static void (*choose(void))(int)
{
	return run_steps;
}

void run(int times) __attribute__((ifunc("choose")));
