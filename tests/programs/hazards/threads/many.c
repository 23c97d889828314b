/* Threads call at once, after the main thread has called alone. */
#include "target.h"

#define THREADS 8

static pthread_barrier_t together;

OPAQUE void *worker(void *unused)
{
	pthread_barrier_wait(&together);
	caller(2000);
	return NULL;
}

int main(void)
{
	caller(TIMES);
	pthread_barrier_init(&together, NULL, THREADS);
	run_threads(THREADS, worker);
	expect_own_count();
	expect_stack("main;caller;target", TIMES);
	expect_stack("worker;caller;target", THREADS * 2000);
}
