/*
 * We take nothing from the program's heap, so its blocks lie where they do bare.
 * trapprof: --objects
 * trapprof: --calls=libc --time
 * refusable: leapfrog *
 * refusable: jump *
 * refusable: * __x86_cacheinfo
 * refusable: * gettimeofday
 * refusable: * time
 * may-lose: untimed
 * may-warn: inlined copies
 * may-warn: functions with one address
 */
#include "hazard.h"

#include <malloc.h>

int main(void)
{
	struct mallinfo2 at_start = mallinfo2();
	char *first = malloc(10), *last = first;

	for (int i = 0; i < TIMES; i++)
		last = used(malloc(i));
	printf("%zu %zu %td\n", at_start.arena, at_start.uordblks, last - first);
	expect_stack("main;malloc", TIMES + 1);
}
