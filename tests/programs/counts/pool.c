/*
 * A pool for right and wrong SPECs. It prints how often each function was called, and the bytes
 * that were asked for. The first argument says what else happens between allocations and their
 * frees.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define ROUNDS 300
#define HEADER 16

struct pool {
	size_t used;
	char memory[1 << 16];
};

static struct pool pool;
static long gets, puts_made, bytes;

APART void *get(struct pool *from, size_t size)
{
	if (size > sizeof(from->memory))
		return (void *)-1;
	gets++;
	bytes += (long)size;
	from->used += size;
	return from->memory + from->used - size;
}

APART void put(struct pool *to, void *block)
{
	puts_made++;
	to->memory[sizeof(to->memory) - 1] = *(char *)block;
}

APART void clear(struct pool *emptied)
{
	emptied->used = 0;
}

/* Layers above those, which pass their calls on. */
APART void *get_with_header(size_t size)
{
	return (char *)get(&pool, size + HEADER) + HEADER;
}

APART void put_with_header(void *block)
{
	put(&pool, (char *)block - HEADER);
}

APART void *grow(void *block, size_t size)
{
	void *larger = get_with_header(size);

	put_with_header(block);
	return larger;
}

APART void put_and_clear(struct pool *emptied, void *block)
{
	put(emptied, block);
	emptied->used = 0;
}

static int call(const char *name, const char *path, const char *options)
{
	int (*function)(const char *, const char *) = dlsym(RTLD_DEFAULT, name);

	return function(path, options);
}

static void churn(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		get(&pool, 0);
		get(&pool, 32);
		put(&pool, get(&pool, 64));
		get(&pool, sizeof(pool));
		clear(&pool);
	}
}

static void layers(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		put_with_header(grow(get_with_header(16), 48));
		put_and_clear(&pool, get(&pool, 16));
	}
}

static void pauses(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		call("trapprof_pause", NULL, NULL);
		void *unseen = get(&pool, 16);

		call("trapprof_resume", NULL, NULL);
		put(&pool, unseen);
		clear(&pool);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	void *early[ROUNDS];

	for (int i = 0; i < ROUNDS; i++)
		early[i] = get(&pool, 16);
	if (strcmp(mode, "fork") == 0 && fork() != 0)
		return wait(NULL) < 0;
	if (strcmp(mode, "late") == 0 && call("trapprof_start", argv[2], argv[3]) != 0)
		return 1;
	for (int i = 0; i < ROUNDS; i++)
		put(&pool, early[i]);
	clear(&pool);
	if (strcmp(mode, "layers") == 0)
		layers();
	if (strcmp(mode, "pause") == 0)
		pauses();
	churn();
	printf("%ld %ld %ld\n", gets, puts_made, bytes);
	return 0;
}
