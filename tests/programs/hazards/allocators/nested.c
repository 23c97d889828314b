/*
 * The allocator calls itself, and takes from malloc: one allocation in each heap.
 * trapprof: --alloc=take --free=give --objects
 */
#include "pool.h"

static void refill(size_t size)
{
	if (size == 30)
		take(1);
	else
		free(used(malloc(100)));
}

int main(void)
{
	inside_take = refill;
	for (int i = 0; i < TIMES; i++)
		give(take(30));
	expect_stack("main;take", TIMES);
	expect_total("bytes", 30 * TIMES);
	expect_total("live", 0);
}
