/* Allocates from more stacks than a small profile holds, then leaks, and prints how much. */
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noipa))
#define LEVELS 20

static void *volatile block;
static volatile int steps;

APART static void leaf(void)
{
	block = malloc(24);
	free(block);
	steps++;
}

APART static void descend(unsigned path, int level)
{
	if (level == 0) {
		leaf();
	} else if (path & 1) {
		descend(path >> 1, level - 1);
		steps++;
	} else {
		descend(path >> 1, level - 1);
		steps--;
	}
	steps++;
}

APART static size_t leak(size_t size)
{
	block = malloc(size);
	return size;
}

int main(void)
{
	size_t leaked = 0;

	for (unsigned path = 0; path < 20000; path++)
		descend(path, LEVELS);
	for (int i = 0; i < 100; i++)
		leaked += leak(100000);
	printf("%zu\n", leaked);
	return 0;
}
