/*
 * A thread's whole stack is 16 KiB, and its first hit comes with part of that in use.
 * trapprof: --func=target --objects
 * trapprof: --func=target --time
 */
#include "target.h"

OPAQUE void *worker(void *unused)
{
	volatile char frame[2048];

	frame[0] = 0;
	call_from_many_stacks(8);
	free(used(malloc(frame[0] + 1)));
	return NULL;
}

int main(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	CHECK(pthread_attr_setstacksize(&attributes, 16384) == 0);
	CHECK(pthread_create(&thread, &attributes, worker, NULL) == 0);
	join_thread(thread);
	expect_own_count();
	expect_stack("worker;*;caller;target", 256);
}
