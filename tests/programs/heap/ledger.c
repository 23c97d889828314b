/*
 * Allocates, resizes and frees at random from four call sites, keeps its own books, and prints
 * them. Threads take turns, so that there is one true order and one true peak.
 *
 * Usage: ledger malloc|packed|pools THREADS STEPS
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define SITES 4
#define SLOTS 512
#define POOLS 3
#define MOST_THREADS 16
#define REGION_BYTES ((size_t)256 << 20)
#define TOO_LARGE (SIZE_MAX / 2)
#define VISIBLE __attribute__((noinline, used))

struct books {
	unsigned long long count, bytes, live_count, live, peak, temporary;
};

struct slot {
	void *address;
	size_t size;
	size_t site, pool, thread;
};

static struct books sites[SITES];
static struct slot slots[SLOTS];
static const void *last_allocated[MOST_THREADS];
static unsigned long long live, peak;
static enum {
	MALLOC,
	PACKED,
	POOLED
} kind;
static char *region;
static volatile size_t region_used;
static volatile int side_effect;
static uint64_t random_state = 1;
static size_t steps_left, thread_count, turn;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_changed = PTHREAD_COND_INITIALIZER;

static size_t draw(size_t limit)
{
	random_state = random_state * 6364136223846793005U + 1442695040888963407U;
	return (size_t)(random_state >> 33) % limit;
}

/* Blocks lie side by side with no alignment, and those of different pools are mixed. */
VISIBLE void *pool_get(size_t pool, size_t size)
{
	side_effect = (int)pool;
	if (size == TOO_LARGE)
		return NULL;
	region_used += size + (size == 0);
	return region + region_used - size - (size == 0);
}

VISIBLE void *pool_resize(void *old, size_t size, size_t pool)
{
	void *address = old != NULL && size == 0 ? NULL : pool_get(pool, size);

	side_effect = 1;
	return address;
}

VISIBLE void pool_put(void *address)
{
	side_effect = address != NULL;
}

VISIBLE void pool_clear(size_t pool)
{
	side_effect = (int)pool + 2;
}

static inline __attribute__((always_inline)) void *obtain(void *old, size_t size, size_t pool)
{
	void *address;

	if (kind == MALLOC)
		address = old != NULL ? realloc(old, size) : malloc(size);
	else
		address = old != NULL ? pool_resize(old, size, pool) : pool_get(pool, size);
	return address;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it defines a function */
#define SITE(number)                                                                               \
	VISIBLE void *site_##number(void *old, size_t size, size_t pool)                           \
	{                                                                                          \
		void *address = obtain(old, size, pool);                                           \
                                                                                                   \
		side_effect = number;                                                              \
		return address;                                                                    \
	}
/* NOLINTEND(bugprone-macro-parentheses) */
SITE(0)
SITE(1)
SITE(2)
SITE(3)

static void book_free(struct slot *slot, size_t thread)
{
	struct books *books = &sites[slot->site];

	books->live_count--;
	books->live -= slot->size;
	books->temporary += slot->thread == thread && last_allocated[thread] == slot->address;
	live -= slot->size;
	slot->address = NULL;
}

static void book_allocation(struct slot *slot)
{
	struct books *books = &sites[slot->site];

	books->count++;
	books->bytes += slot->size;
	books->live_count++;
	books->live += slot->size;
	last_allocated[slot->thread] = slot->address;
	live += slot->size;
	if (live <= peak)
		return;
	peak = live;
	for (size_t i = 0; i < SITES; i++)
		sites[i].peak = sites[i].live;
}

static size_t draw_size(void)
{
	switch (draw(40)) {
	case 0:
		return 0;
	case 1:
		return TOO_LARGE;
	case 2:
		return 8185 + draw(12);
	case 3:
		return draw(100000);
	default:
		return 1 + draw(draw(2) ? 20 : 300);
	}
}

static void allocate(struct slot *slot, size_t thread)
{
	static void *(*const call[SITES])(void *, size_t, size_t) = {site_0, site_1, site_2,
								     site_3};
	struct slot next = {.thread = thread};

	next.size = draw_size();
	next.site = draw(SITES);
	next.pool = draw(POOLS);
	next.address = call[next.site](slot->address, next.size, next.pool);
	if (slot->address != NULL && (next.address != NULL || next.size == 0))
		book_free(slot, thread);
	if (next.address != NULL) {
		*slot = next;
		book_allocation(slot);
	}
}

static void step(size_t thread)
{
	static size_t recent;
	struct slot *slot = &slots[recent = draw(4) ? draw(SLOTS) : recent];
	const size_t pool = draw(POOLS);

	if (kind == POOLED && draw(400) == 0) {
		pool_clear(pool);
		for (size_t i = 0; i < SLOTS; i++)
			if (slots[i].address != NULL && slots[i].pool == pool)
				book_free(&slots[i], thread);
	} else if (slot->address == NULL || draw(3) == 0) {
		allocate(slot, thread);
	} else {
		(kind == MALLOC ? free : pool_put)(slot->address);
		book_free(slot, thread);
	}
}

static void *work(void *argument)
{
	const size_t thread = (size_t)argument;

	pthread_mutex_lock(&lock);
	while (steps_left > 0) {
		if (turn != thread) {
			pthread_cond_wait(&turn_changed, &lock);
			continue;
		}
		for (size_t i = 1 + draw(60); i > 0 && steps_left > 0; i--, steps_left--)
			step(thread);
		turn = draw(thread_count);
		pthread_cond_broadcast(&turn_changed);
	}
	pthread_mutex_unlock(&lock);
	return NULL;
}

int main(int argc, char **argv)
{
	static char output[BUFSIZ];
	pthread_t threads[MOST_THREADS];

	if (argc != 4 || setvbuf(stdout, output, _IOFBF, sizeof(output)) != 0)
		return 2;
	kind = strcmp(argv[1], "malloc") == 0   ? MALLOC
	       : strcmp(argv[1], "packed") == 0 ? PACKED
						: POOLED;
	thread_count = strtoul(argv[2], NULL, 10);
	steps_left = strtoul(argv[3], NULL, 10);
	region = mmap(NULL, REGION_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	/* Starting a thread allocates: let them all start before the first step. */
	pthread_mutex_lock(&lock);
	for (size_t i = 1; i < thread_count; i++)
		pthread_create(&threads[i], NULL, work, (void *)i);
	pthread_mutex_unlock(&lock);
	work(0);
	for (size_t i = 1; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	for (size_t i = 0; i < SITES; i++)
		printf("site_%zu %llu %llu %llu %llu %llu %llu\n", i, sites[i].count,
		       sites[i].bytes, sites[i].live_count, sites[i].live, sites[i].peak,
		       sites[i].temporary);
	return 0;
}
