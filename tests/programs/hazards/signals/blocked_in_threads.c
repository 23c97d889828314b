/* Threads start with every signal blocked: by inheritance, and by their attributes. */
#include "handlers.h"
#include "target.h"

OPAQUE void *worker(void *unused)
{
	CHECK(is_blocked(SIGTRAP));
	caller(TIMES);
	return NULL;
}

int main(void)
{
	sigset_t all = every_signal();
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	CHECK(pthread_attr_setsigmask_np(&attributes, &all) == 0);
	CHECK(pthread_create(&thread, &attributes, worker, NULL) == 0);
	join_thread(thread);
	CHECK(!is_blocked(SIGTRAP));
	change_mask(SIG_BLOCK, all);
	run_threads(3, worker);
	expect_own_count();
	expect_stack("worker;caller;target", 4 * TIMES);
}
