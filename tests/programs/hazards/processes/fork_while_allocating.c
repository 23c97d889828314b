/*
 * fork comes while other threads are in the middle of hits. Each child starts from zero.
 * trapprof: --objects
 */
#include "hazard.h"

static volatile bool stop;

OPAQUE void *worker(void *unused)
{
	long count = 0;

	for (; !stop; count++)
		free(used(malloc(10)));
	expect_stack("worker;malloc", count);
	return NULL;
}

OPAQUE void in_child(void)
{
	for (int i = 0; i < TIMES; i++)
		free(used(malloc(20)));
}

int main(void)
{
	pthread_t threads[] = {start_thread(worker, NULL), start_thread(worker, NULL)};
	pid_t children[10];

	for (size_t i = 0; i < COUNT_OF(children); i++) {
		children[i] = fork();
		if (children[i] == 0) {
			in_child();
			_exit(0);
		}
	}
	stop = true;
	for (size_t i = 0; i < COUNT_OF(children); i++)
		await_success(children[i]);
	join_thread(threads[0]);
	join_thread(threads[1]);
	expect_stack("main;in_child;malloc", COUNT_OF(children) * TIMES);
}
