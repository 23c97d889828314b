/* One allocation from each of 2^DEPTH stacks. */
#include <stdlib.h>

#ifndef DEPTH
#define DEPTH 15
#endif

#define FUNCTION __attribute__((noinline, noclone, no_icf)) static

static void *volatile kept;

FUNCTION void left(int depth);
FUNCTION void right(int depth);

FUNCTION void leaf(void)
{
	kept = malloc(8);
	free(kept);
}

__attribute__((always_inline)) static inline void branch(int depth)
{
	if (depth == 0) {
		leaf();
		return;
	}
	left(depth - 1);
	right(depth - 1);
}

FUNCTION void left(int depth)
{
	branch(depth);
}

FUNCTION void right(int depth)
{
	branch(depth);
}

int main(void)
{
	branch(DEPTH);
	return 0;
}
