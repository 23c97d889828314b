/* A small heap in a large RSS. It stops three times: as it is, after malloc_trim, and forked. */
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "memory/planted.h"

#define MIB ((size_t)1 << 20)
#define BLOCKS 40000

static void *blocks[BLOCKS];
static void *volatile kept[3];

APART static void *cache_entry(void)
{
	return memset(malloc(1000), 1, 1000);
}

APART static void *request_buffer(void)
{
	return memset(malloc(1000), 1, 1000);
}

/* Half is written, a quarter only read, and a quarter left alone. */
APART static void *map_table(void)
{
	char *table =
		mmap(NULL, 16 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(table, 16 * MIB, MADV_NOHUGEPAGE);
	memset(table, 1, 8 * MIB);
	for (size_t at = 8 * MIB; at < 12 * MIB; at += 4096)
		USE((uintptr_t)((volatile char *)table)[at]);
	return table;
}

APART static void *map_huge(void)
{
	char *wide =
		mmap(NULL, 8 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *start = wide + -(uintptr_t)wide % (2 * MIB);

	madvise(start, 6 * MIB, MADV_HUGEPAGE);
	memset(start, 1, 4 * MIB);
	USE((uintptr_t)((volatile char *)start)[5 * MIB]);
	return start;
}

int main(int argc, char **argv)
{
	(void)argv;
	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = i < BLOCKS / 4 && i % 4 == 0 ? cache_entry() : request_buffer();
	kept[0] = request_buffer();
	for (int i = 0; i < BLOCKS; i++)
		if (i >= BLOCKS / 4 || i % 4 != 0)
			free(blocks[i]);
	kept[1] = map_table();
	kept[2] = map_huge();

	const struct mallinfo2 info = mallinfo2();

	fprintf(stderr, "%d %zu %zu\n", getpid(), info.uordblks, info.fordblks);
	if (argc > 1)
		return 0;
	await_test();
	malloc_trim(0);
	await_test();

	const pid_t child = fork();

	if (child == 0)
		pause();
	await_test();
	kill(child, SIGKILL);
	return wait(NULL) != child;
}
