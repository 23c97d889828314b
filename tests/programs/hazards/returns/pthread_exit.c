/*
 * Threads exit, or are cancelled, inside a probed function, and their cleanups run.
 * cflags: -fexceptions
 * trapprof: --func=target --time
 * trapprof: --func=target --within=worker
 * may-lose: untimed=20
 */
#include "hazard.h"

static int cleaned;

static void clean(void *unused)
{
	cleaned++;
}

OPAQUE void target(void *by_exit)
{
	if (by_exit)
		pthread_exit(by_exit);
	for (;;)
		pause();
}

OPAQUE void *worker(void *by_exit)
{
	pthread_cleanup_push(clean, NULL);
	target(by_exit);
	pthread_cleanup_pop(0);
	return NULL;
}

int main(void)
{
	for (int i = 0; i < 10; i++) {
		CHECK(join_thread(start_thread(worker, &cleaned)) == &cleaned);

		pthread_t thread = start_thread(worker, NULL);

		pthread_cancel(thread);
		CHECK(join_thread(thread) == PTHREAD_CANCELED);
	}
	CHECK(cleaned == 20);
	expect_stack("worker;target", 20);
}
