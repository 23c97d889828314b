/* Calls mark once from each of 2^ARGUMENT different stacks, and prints how often. */
#include "marks.h"

static long calls;

KEPT void branch(int depth)
{
	if (depth == 0) {
		mark();
		calls++;
		return;
	}
	branch(depth - 1);
	branch(depth - 1);
}

int main(int argc, char **argv)
{
	EXPECT(argc == 2);
	branch(atoi(argv[1]));
	printf("%ld\n", calls);
	return 0;
}
