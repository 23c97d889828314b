/*
 * Asynchronous cancellation unwinds a thread from wherever in a hit it is, and its cleanup runs.
 * cflags: -fexceptions
 * may-lose: untimed=100
 */
#include "target.h"

#define THREADS 100

static volatile int cleaned;

static void clean(void *unused)
{
	cleaned++;
}

/* Not through `caller`: on i386 it uses a start file's get_pc_thunk, which has no unwind rules. */
OPAQUE void spin(void)
{
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (;;)
		target(&own_count);
}

static void *worker(void *unused)
{
	pthread_cleanup_push(clean, NULL);
	spin();
	pthread_cleanup_pop(0);
	return NULL;
}

int main(void)
{
	for (int i = 0; i < THREADS; i++) {
		long before = own_count;
		pthread_t thread = start_thread(worker, NULL);

		while (__atomic_load_n(&own_count, __ATOMIC_RELAXED) == before)
			usleep(20);
		pthread_cancel(thread);
		CHECK(join_thread(thread) == PTHREAD_CANCELED && cleaned == i + 1);
	}
	expect("calls", "target", own_count, own_count + THREADS);
}
