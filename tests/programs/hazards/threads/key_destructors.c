/* Calls come from the last round of a thread's destructors. */
#include "target.h"

#include <limits.h>

static pthread_key_t key;

OPAQUE void destructor(void *round)
{
	caller(1);
	if ((long)round < PTHREAD_DESTRUCTOR_ITERATIONS)
		pthread_setspecific(key, (char *)round + 1);
}

static void *worker(void *unused)
{
	pthread_setspecific(key, (void *)1);
	return NULL;
}

int main(void)
{
	CHECK(pthread_key_create(&key, destructor) == 0);
	for (int i = 0; i < TIMES; i++)
		run_threads(3, worker);
	expect_stack("destructor;caller;target", own_count);
}
