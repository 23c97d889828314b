/*
 * churn THREADS COUNT: each thread makes COUNT allocations, from 4,096 different stacks of about
 * 30 frames. It keeps a window of blocks alive, so that they are freed in another order.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	MAX_THREADS = 64,
	WINDOW = 16384,
	TRUNK_FRAMES = 16,
	BRANCH_LEVELS = 12,
	BURST = 4
};

/* The empty statement after a call keeps it from becoming a jump. */
#define KEEP_FRAME() __asm__ volatile("")
#define OUT_OF_LINE static __attribute__((noinline))

struct worker {
	pthread_t thread;
	uint64_t random, bytes;
	long remaining;
	void *blocks[WINDOW];
};

static uint32_t next_random(struct worker *worker)
{
	worker->random = worker->random * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)(worker->random >> 33);
}

OUT_OF_LINE void allocate(struct worker *worker)
{
	for (int i = 0; i < BURST; i++) {
		void **block = &worker->blocks[next_random(worker) % WINDOW];
		const size_t size = 8 + next_random(worker) % 248;

		free(*block);
		*block = malloc(size);
		worker->bytes += size;
	}
	worker->remaining -= BURST;
}

/* The two calls have different return addresses, so each path is a stack of its own. */
OUT_OF_LINE void branch(struct worker *worker, int levels, uint32_t path)
{
	if (levels == 0) {
		allocate(worker);
	} else if (path & 1) {
		branch(worker, levels - 1, path >> 1);
		__asm__ volatile("# odd");
	} else {
		branch(worker, levels - 1, path >> 1);
		__asm__ volatile("# even");
	}
	KEEP_FRAME();
}

OUT_OF_LINE void trunk(struct worker *worker, int frames)
{
	if (frames > 0) {
		trunk(worker, frames - 1);
	} else {
		while (worker->remaining > 0)
			branch(worker, BRANCH_LEVELS, next_random(worker));
	}
	KEEP_FRAME();
}

static void *work(void *worker)
{
	trunk(worker, TRUNK_FRAMES);
	return NULL;
}

int main(int argc, char **argv)
{
	static struct worker workers[MAX_THREADS];
	const long threads = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	unsigned long long bytes = 0;

	if (threads < 1 || threads > MAX_THREADS) {
		fprintf(stderr, "usage: churn THREADS COUNT\n");
		return 2;
	}
	for (long i = 0; i < threads; i++) {
		workers[i].random = (uint64_t)i;
		workers[i].remaining = strtol(argv[2], NULL, 10);
		if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
			return 1;
	}
	for (long i = 0; i < threads; i++) {
		pthread_join(workers[i].thread, NULL);
		bytes += workers[i].bytes;
	}
	printf("%llu\n", bytes);
	return 0;
}
