/* Functions that measure their own duration and print the sums, in nanoseconds. */
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <time.h>

#define VISIBLE __attribute__((noinline))
#define MILLISECOND 1000000LL

struct figures {
	long long calls, total, min, max;
};

static struct figures of_leaf, of_parent, of_recursive, of_in_thread;
static jmp_buf escape;
static volatile int side_effect;

static inline __attribute__((always_inline)) long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static inline __attribute__((always_inline)) void pause_for(long milliseconds)
{
	nanosleep(&(struct timespec){.tv_nsec = (long)(milliseconds * MILLISECOND)}, NULL);
}

static inline __attribute__((always_inline)) void note(struct figures *figures, long long start)
{
	const long long duration = now() - start;

	if (figures->calls++ == 0 || duration < figures->min)
		figures->min = duration;
	if (duration > figures->max)
		figures->max = duration;
	figures->total += duration;
}

VISIBLE void timed_leaf(long milliseconds)
{
	const long long start = now();

	pause_for(milliseconds);
	note(&of_leaf, start);
}

VISIBLE void timed_parent(void)
{
	const long long start = now();

	timed_leaf(100);
	pause_for(300);
	timed_leaf(300);
	note(&of_parent, start);
}

VISIBLE void timed_recursive(int depth)
{
	const long long start = now();

	pause_for(80);
	if (depth < 5)
		timed_recursive(depth + 1);
	if (depth == 1)
		note(&of_recursive, start);
	side_effect = depth;
}

VISIBLE void *timed_in_thread(void *argument)
{
	const long long start = now();

	pause_for(500);
	note(&of_in_thread, start);
	return argument;
}

VISIBLE void timed_escaping(int escapes)
{
	if (escapes)
		longjmp(escape, 1);
	side_effect = 0;
}

static void print(const char *name, const struct figures *figures)
{
	printf("%s %lld %lld %lld\n", name, figures->total, figures->min, figures->max);
}

int main(void)
{
	static volatile int attempts;
	pthread_t thread;

	(void)setjmp(escape);
	while (attempts < 10)
		timed_escaping(attempts++ < 3);
	pthread_create(&thread, NULL, timed_in_thread, NULL);
	timed_parent();
	timed_recursive(1);
	pthread_join(thread, NULL);
	print("timed_leaf", &of_leaf);
	print("timed_parent", &of_parent);
	print("timed_recursive", &of_recursive);
	print("timed_in_thread", &of_in_thread);
	return 0;
}
