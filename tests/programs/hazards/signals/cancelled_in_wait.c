/*
 * A thread is cancelled while it waits in a call that the guard diverts, and its cleanup runs.
 * cflags: -fexceptions
 * trapprof: --func=target
 */
#include "handlers.h"
#include "target.h"

#include <poll.h>
#include <sys/epoll.h>

static volatile int cleaned;
static volatile pid_t waiter_id;

static void clean(void *unused)
{
	caller(1);
	cleaned++;
}

OPAQUE void wait_for_ever(long way)
{
	sigset_t few = only_signal(way % 2 ? SIGTRAP : SIGUSR1);
	struct epoll_event event;

	waiter_id = gettid();
	if (way / 2 == 0)
		sigsuspend(&few);
	else if (way / 2 == 1)
		ppoll(NULL, 0, NULL, &few);
	else if (way / 2 == 2)
		pselect(0, NULL, NULL, NULL, NULL, &few);
	else if (way / 2 == 3)
		epoll_pwait(epoll_create1(0), &event, 1, -1, &few);
	else
		sigwaitinfo(&few, NULL);
}

static void *waiter(void *way)
{
	pthread_cleanup_push(clean, NULL);
	wait_for_ever((long)way);
	pthread_cleanup_pop(0);
	return NULL;
}

static bool is_asleep(pid_t thread)
{
	char text[256];

	snprintf(text, sizeof(text), "/proc/self/task/%d/stat", thread);
	int fd = open(text, O_RDONLY);

	CHECK(read(fd, text, sizeof(text) - 1) > 0 && close(fd) == 0);
	text[sizeof(text) - 1] = '\0';
	return strstr(text, ") S ") != NULL;
}

int main(void)
{
	for (long way = 0; way < 10; way++) {
		waiter_id = 0;
		pthread_t thread = start_thread(waiter, (void *)way);

		while (waiter_id == 0 || !is_asleep(waiter_id))
			usleep(100);
		pthread_cancel(thread);
		CHECK(join_thread(thread) == PTHREAD_CANCELED);
		CHECK(cleaned == way + 1);
	}
	expect_own_count();
}
