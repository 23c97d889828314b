/* Calls the target from 2^N stacks and allocates, with no mmap or mprotect of its own. */
#include "hazards/target.h"

int main(int argc, char **argv)
{
	call_from_many_stacks(atoi(argv[1]));
	for (int i = 0; i < TIMES; i++)
		used(malloc(10));
	printf("%ld\n", own_count);
}
