/*
 * A thread ends inside the user's allocator.
 * trapprof: --alloc=take --free=give
 */
#include "pool.h"

static void refuse_large(size_t size)
{
	if (size > 64)
		pthread_exit(NULL);
}

OPAQUE void clean(void *unused)
{
	take(5);
}

OPAQUE void *worker(void *unused)
{
	pthread_cleanup_push(clean, NULL);
	take(10);
	take(1000);
	pthread_cleanup_pop(0);
	return NULL;
}

int main(void)
{
	inside_take = refuse_large;
	for (int i = 0; i < 10; i++)
		run_threads(2, worker);
	expect_stack("worker;take", 20);
	expect_stack("clean;take", 20);
	expect_total("bytes", 20 * 15);
}
