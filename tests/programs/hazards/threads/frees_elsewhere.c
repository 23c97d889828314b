/*
 * Threads free each other's blocks, whose addresses come back at once.
 * trapprof: --objects
 */
#include "hazard.h"

static void *shared;

OPAQUE void *worker(void *unused)
{
	for (int i = 0; i < 1000; i++)
		free(__atomic_exchange_n(&shared, malloc(40), __ATOMIC_ACQ_REL));
	return NULL;
}

int main(void)
{
	run_threads(4, worker);
	expect_stack("worker;malloc", 4000);
	expect_total("live ^worker$", 40);
}
