/*
 * The profile has every allocation after _exit.
 * trapprof: --objects
 * status: 7
 */
#include "hazard.h"

int main(void)
{
	for (int i = 0; i < TIMES; i++)
		used(malloc(10));
	expect_stack("main;malloc", TIMES);
	expect_total("live ^main$", 10 * TIMES);
	_exit(7);
}
