/*
 * An allocator that takes its arena from a global, as PostgreSQL's does. Prints each arena's name,
 * allocations, bytes, bytes at the heap's peak, and live bytes.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define OPAQUE __attribute__((noipa))
#define FAILED ((void *)16)

struct arena {
	const char *name;
	size_t count, bytes, at_peak, live;
};

struct header {
	struct arena *arena;
	size_t size;
};

static struct arena arenas[] = {{.name = "parser"}, {.name = "cache"}, {.name = "query"}};
static struct arena *current_arena;
static size_t peak;

static void note_peak(void)
{
	if (arenas[0].live + arenas[1].live + arenas[2].live <= peak)
		return;
	peak = arenas[0].live + arenas[1].live + arenas[2].live;
	for (int i = 0; i < 3; i++)
		arenas[i].at_peak = arenas[i].live;
}

static void *take(struct arena *arena, size_t size)
{
	struct header *header = malloc(sizeof(*header) + size);

	*header = (struct header){arena, size};
	arena->count++;
	arena->bytes += size;
	arena->live += size;
	note_peak();
	return header + 1;
}

static struct arena *drop(void *block)
{
	struct header *header = (struct header *)block - 1;

	header->arena->live -= header->size;
	return header->arena;
}

OPAQUE void *get(size_t size)
{
	return size < 100000 ? take(*(struct arena *volatile *)&current_arena, size) : FAILED;
}

OPAQUE void *resize(void *block, size_t size)
{
	return size < 100000 ? take(drop(block), size) : FAILED;
}

/* It declines small blocks, and clears the caller's pointer to the others. */
OPAQUE int put(void **block)
{
	if (((struct header *)*block - 1)->size < 64)
		return -1;
	drop(*block);
	*block = NULL;
	return 0;
}

OPAQUE void clear(struct arena *arena)
{
	arena->live = 0;
}

static void *put_half(void *blocks)
{
	for (int i = 0; i < 300; i += 2)
		put((void **)blocks + i);
	return NULL;
}

int main(void)
{
	static void *blocks[300];
	pthread_t thread;

	for (int i = 0; i < 300; i++) {
		current_arena = &arenas[i % 3];
		blocks[i] = get(10 + (size_t)i * ((size_t)i % 3 + 1));
		get(200000);
	}
	for (int i = 0; i < 300; i += 7) {
		resize(blocks[i], 200000);
		blocks[i] = resize(blocks[i], 1000);
	}
	pthread_create(&thread, NULL, put_half, blocks);
	pthread_join(thread, NULL);
	clear(&arenas[2]);
	for (struct arena *arena = arenas; arena < arenas + 3; arena++)
		printf("%s %zu %zu %zu %zu\n", arena->name, arena->count, arena->bytes,
		       arena->at_peak, arena->live);
	return 0;
}
