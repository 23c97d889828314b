/*
 * Goes through the calls that the guard diverts, with every signal blocked. Threads are cancelled
 * while they wait in them, and must be unwound up to their clean-up.
 */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WAYS 4
#define MASK_CHANGES 50

static sigset_t all;
static volatile int waiter_id, cleaned;

static void clean_up(long *way)
{
	cleaned += *way < WAYS;
}

static void *wait_for_ever(void *argument)
{
	__attribute__((cleanup(clean_up))) long way = (long)argument;
	struct epoll_event event;
	const int epoll = epoll_create1(0);

	waiter_id = gettid();
	if (way == 0)
		sigsuspend(&all);
	else if (way == 1)
		ppoll(NULL, 0, NULL, &all);
	else if (way == 2)
		pselect(0, NULL, NULL, NULL, NULL, &all);
	else
		epoll_pwait(epoll, &event, 1, -1, &all);
	return NULL;
}

static int is_waiting(void)
{
	char path[64], state = 0;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", waiter_id);
	FILE *file = fopen(path, "r");

	if (file == NULL)
		return 0;
	const int fields = fscanf(file, "%*d %*s %c", &state);

	fclose(file);
	return fields == 1 && state == 'S';
}

int main(void)
{
	sigset_t seen;
	pthread_t thread;

	sigfillset(&all);
	for (int i = 0; i < MASK_CHANGES; i++)
		syscall(SYS_rt_sigprocmask, i % 2 ? SIG_BLOCK : SIG_UNBLOCK, &all, NULL, _NSIG / 8);
	for (long way = 0; way < WAYS; way++) {
		waiter_id = 0;
		pthread_create(&thread, NULL, wait_for_ever, (void *)way);
		while (!is_waiting())
			usleep(1000);
		pthread_cancel(thread);
		pthread_join(thread, NULL);
	}
	sigprocmask(SIG_BLOCK, NULL, &seen);
	printf("%d cleaned up, SIGTRAP blocked: %d\n", cleaned, sigismember(&seen, SIGTRAP));
	return 0;
}
