/* Threads run on stacks that the program maps, and unmaps afterwards. */
#include "target.h"

OPAQUE void *worker(void *unused)
{
	call_from_many_stacks(3);
	return NULL;
}

int main(void)
{
	for (size_t size = 1 << 20; size >= 1 << 15; size /= 2) {
		char *stack = map_stack(size);
		pthread_attr_t attributes;
		pthread_t thread;

		pthread_attr_init(&attributes);
		CHECK(pthread_attr_setstack(&attributes, stack, size) == 0);
		CHECK(pthread_create(&thread, &attributes, worker, NULL) == 0);
		join_thread(thread);
		CHECK(munmap(stack, size) == 0);
	}
	expect_stack("worker;*;caller;target", own_count);
}
