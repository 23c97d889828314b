/* Spends known times in named functions, in the circumstances that its argument names. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lifetime/marks.h"

static volatile sig_atomic_t own_signals[NSIG];

KEPT void *burn_100(void *unused)
{
	burn_ms(100);
	return unused;
}

KEPT void *burn_200(void *unused)
{
	burn_ms(200);
	return unused;
}

/* Prints how long it really took. */
KEPT void *nap(void *unused)
{
	const long long start = now_ms(CLOCK_MONOTONIC);

	while (now_ms(CLOCK_MONOTONIC) < start + 300)
		usleep(1000);
	printf("%lld\n", now_ms(CLOCK_MONOTONIC) - start);
	return unused;
}

static void in_thread(void *(*work)(void *))
{
	pthread_t thread;

	EXPECT(pthread_create(&thread, NULL, work, NULL) == 0);
	pthread_join(thread, NULL);
}

static void plain(void)
{
	burn_200(NULL);
	burn_100(NULL);
}

static void threads(void)
{
	in_thread(burn_200);
	burn_100(NULL);
}

static void forked(void)
{
	if (fork() == 0) {
		in_thread(burn_200);
		burn_100(NULL);
		_exit(0);
	}
	wait(NULL);
}

static void forked_raw(void)
{
	if (_Fork() == 0) {
		burn_200(NULL);
		_exit(0);
	}
	wait(NULL);
}

static volatile int raw_thread_has_burnt;

static int raw_thread(void *stays)
{
	burn_200(NULL);
	raw_thread_has_burnt = 1;
	while (stays != NULL)
		syscall(SYS_pause);
	return 0;
}

static void in_raw_thread(void *stays)
{
	static _Alignas(16) char stack[1 << 16];

	EXPECT(clone(raw_thread, stack + sizeof(stack), CLONE_VM | CLONE_SIGHAND | CLONE_THREAD,
		     stays) > 0);
	while (!raw_thread_has_burnt)
		usleep(10000);
	usleep(10000);
}

static void raw_thread_ends(void)
{
	in_raw_thread(NULL);
}

static void raw_thread_stays(void)
{
	in_raw_thread("stays");
}

static void *burn_briefly(void *unused)
{
	for (volatile int i = 0; i < 300000; i++) {
	}
	return unused;
}

/* Each ends within a tick. Prints the CPU time that they took. */
static void brief_threads(void)
{
	const long long start = now_ms(CLOCK_PROCESS_CPUTIME_ID);

	while (now_ms(CLOCK_PROCESS_CPUTIME_ID) < start + 300)
		in_thread(burn_briefly);
	printf("%lld\n", now_ms(CLOCK_PROCESS_CPUTIME_ID) - start);
}

static void brief_threads_and_exec(void)
{
	brief_threads();
	fflush(stdout);
	execl("/proc/self/exe", "busy", "idle", NULL);
}

static void idle(void)
{
}

static void blocks_all(void)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	threads();
	sigpending(&all);
	for (int number = 1; number < NSIG; number++)
		EXPECT(sigismember(&all, number) != 1);
}

static void resets_handlers(void)
{
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	plain();
}

static void count_signal(int number)
{
	own_signals[number]++;
}

/* Each fires once, so a tick of ours in its place would show. */
static void own_timers(void)
{
	const struct itimerval once = {.it_value.tv_usec = 20000};

	signal(SIGPROF, count_signal);
	signal(SIGALRM, count_signal);
	setitimer(ITIMER_PROF, &once, NULL);
	setitimer(ITIMER_REAL, &once, NULL);
	plain();
	EXPECT(own_signals[SIGPROF] == 1 && own_signals[SIGALRM] == 1);
}

static void *change_ids(void *unused)
{
	for (int i = 0; i < 50; i++)
		EXPECT(setgid(getgid()) == 0);
	return burn_200(unused);
}

/* glibc passes a setgid on to the other threads with the signal that the timers use. */
static void sets_ids(void)
{
	in_thread(change_ids);
	burn_100(NULL);
}

static void wait_for_all(const sigset_t *all)
{
	const struct timespec timeout = {.tv_nsec = 50000000};
	struct signalfd_siginfo info;

	pthread_sigmask(SIG_BLOCK, all, NULL);
	EXPECT(sigtimedwait(all, NULL, &timeout) == -1);
	const int fd = signalfd(-1, all, 0);

	if (fork() == 0) {
		usleep(100000);
		_exit(0);
	}
	EXPECT(read(fd, &info, sizeof(info)) == sizeof(info) && info.ssi_signo == SIGCHLD);
}

static void waits(void)
{
	sigset_t all;

	sigfillset(&all);
	wait_for_all(&all);
	plain();
}

static void waits_by_hand(void)
{
	sigset_t all;

	memset(&all, 0xff, sizeof(all));
	wait_for_all(&all);
}

static void *block_raw(void *unused)
{
	const unsigned long long all = ~0ULL;

	syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof(all));
	return burn_200(unused);
}

static void thread_blocks_raw(void)
{
	in_thread(block_raw);
	burn_100(NULL);
}

static void main_blocks_raw(void)
{
	block_raw(NULL);
}

static void *nothing(void *unused)
{
	return unused;
}

/* Prints how many timers are left. */
static void short_threads(void)
{
	FILE *timers = fopen("/proc/self/timers", "r");
	char line[256];
	int count = 0;

	for (int i = 0; i < 1000; i++)
		in_thread(nothing);
	threads();
	EXPECT(timers != NULL);
	while (fgets(line, sizeof(line), timers) != NULL)
		count += strncmp(line, "ID:", 3) == 0;
	printf("%d\n", count);
}

static void naps(void)
{
	in_thread(nap);
}

static volatile int crowd_is_done;

KEPT void *descend(void *depth)
{
	if (depth != NULL)
		return descend((char *)depth - 1);
	while (!crowd_is_done)
		poll(NULL, 0, 100);
	return NULL;
}

/* At 4000 Hz, a sample of every one of these stacks would take longer than a period. */
static void crowd(void)
{
	pthread_t threads[100];

	for (size_t i = 0; i < sizeof(threads) / sizeof(threads[0]); i++)
		EXPECT(pthread_create(&threads[i], NULL, descend, (void *)3000) == 0);
	burn_100(NULL);
	crowd_is_done = 1;
	for (size_t i = 0; i < sizeof(threads) / sizeof(threads[0]); i++)
		pthread_join(threads[i], NULL);
}

/* Prints how often it called mark. */
KEPT void hits(void)
{
	long count = 0;

	for (; now_ms(CLOCK_THREAD_CPUTIME_ID) < 300; count += 50000)
		mark_times(50000);
	printf("%ld\n", count);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(plain),
		CASE(threads),
		CASE(forked),
		CASE(blocks_all),
		CASE(resets_handlers),
		CASE(own_timers),
		CASE(sets_ids),
		CASE(waits),
		CASE(waits_by_hand),
		CASE(thread_blocks_raw),
		CASE(main_blocks_raw),
		CASE(short_threads),
		CASE(naps),
		CASE(hits),
		CASE(crowd),
		CASE(forked_raw),
		CASE(raw_thread_ends),
		CASE(raw_thread_stays),
		CASE(brief_threads),
		CASE(brief_threads_and_exec),
		CASE(idle),
		{NULL, NULL},
	};

	return run_case(cases, argc, argv);
}
