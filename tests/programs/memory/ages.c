/* Blocks with planted lifetimes. It prints bounds on each function's, in nanoseconds. */
#include <pthread.h>
#include <time.h>

#include "memory/planted.h"

#define COUNT 100

static void *blocks[COUNT];

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

#define MAKER(name)                                                                                \
	APART static void name(void)                                                               \
	{                                                                                          \
		for (int i = 0; i < COUNT; i++)                                                    \
			blocks[i] = malloc(i % 2 ? 24 : 20000);                                    \
	}

MAKER(brief)
MAKER(longer)
MAKER(for_good)

static void *free_all(void *unused)
{
	for (int i = 0; i < COUNT; i++)
		free(blocks[i]);
	return unused;
}

APART static void resize_all(void)
{
	for (int i = 0; i < COUNT; i++)
		blocks[i] = realloc(blocks[i], 50);
}

static void free_in_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, free_all, NULL);
	pthread_join(thread, NULL);
}

static void live_for(const char *name, void (*make)(void), unsigned us, void (*end)(void))
{
	const long long start = now_ns();

	make();
	usleep(us);
	end();
	fprintf(stderr, "%s %lld %lld\n", name, us * 1000LL, now_ns() - start);
}

int main(void)
{
	live_for("brief", brief, 2000, resize_all);
	free_all(NULL);
	live_for("longer", longer, 200000, free_in_thread);
	for_good();
	return 0;
}
