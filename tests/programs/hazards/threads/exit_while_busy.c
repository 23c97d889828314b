/*
 * The process exits while other threads are in the middle of hits.
 * may-lose: untimed
 */
#include "target.h"

#include <limits.h>

static void *worker(void *unused)
{
	for (;;)
		call_from_many_stacks(5);
	return NULL;
}

int main(void)
{
	start_thread(worker, NULL);
	start_thread(worker, NULL);
	while (__atomic_load_n(&own_count, __ATOMIC_RELAXED) < 1000)
		usleep(100);
	caller(TIMES);
	expect("calls", "target", own_count, LONG_MAX);
	expect_stack("main;caller;target", TIMES);
}
