/*
 * Most calls of lookup are quick and a few are slow. Two threads and a forked child make them.
 * Prints each call's caller, key and duration by the program's own clock.
 */
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CALLS 500

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

__attribute__((noipa)) void lookup(int key, long long *took)
{
	const long long wanted = key % 50 == 7 ? 2000000 + key * 1000 : 20000 + key * 40;
	const long long start = now();

	while ((*took = now() - start) < wanted)
		continue;
}

__attribute__((noipa)) void for_odd(int key, long long *took)
{
	lookup(key, took);
	__asm__ volatile("");
}

__attribute__((noipa)) void for_even(int key, long long *took)
{
	lookup(key, took);
	__asm__ volatile("");
}

static void *work(void *unused)
{
	long long took[CALLS];

	for (int key = 0; key < CALLS; key++)
		(key % 2 ? for_odd : for_even)(key, &took[key]);
	for (int key = 0; key < CALLS; key++)
		dprintf(STDOUT_FILENO, "%s %d %lld\n", key % 2 ? "for_odd" : "for_even", key,
			took[key]);
	return unused;
}

int main(void)
{
	pthread_t thread;

	work(NULL);
	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
	if (fork() == 0)
		work(NULL);
	else
		wait(NULL);
	return 0;
}
