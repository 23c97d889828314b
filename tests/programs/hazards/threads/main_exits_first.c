/* The main thread ends, and another goes on. */
#include "target.h"

OPAQUE void *worker(void *main_thread)
{
	join_thread((pthread_t)main_thread);
	call_from_many_stacks(8);
	expect_own_count();
	expect_stack("worker;*;caller;target", 256);
	return NULL;
}

int main(void)
{
	caller(TIMES);
	start_thread(worker, (void *)pthread_self());
	pthread_exit(NULL);
}
