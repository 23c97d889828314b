/* setuid signals every thread by libc's own handler, wherever those are. */
#include "target.h"

static volatile bool stop;

static void *worker(void *unused)
{
	while (!stop)
		caller(1);
	return NULL;
}

int main(void)
{
	pthread_t thread = start_thread(worker, NULL);

	for (int i = 0; i < 10; i++) {
		caller(1);
		CHECK(setuid(getuid()) == 0);
	}
	stop = true;
	join_thread(thread);
	expect_own_count();
}
