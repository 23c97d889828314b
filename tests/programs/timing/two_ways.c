/* Calls itself from two places, so each level has twice the stacks. Prints its calls by depth. */
#include <stdio.h>

#define LEVELS 18

static long calls[LEVELS];

__attribute__((noipa)) static void split(int depth)
{
	calls[depth]++;
	if (depth + 1 == LEVELS)
		return;
	split(depth + 1);
	split(depth + 1);
	__asm__ volatile("");
}

int main(void)
{
	split(0);
	for (int depth = 0; depth < LEVELS; depth++)
		printf("%ld\n", calls[depth]);
	return 0;
}
