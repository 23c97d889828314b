/*
 * Another preloaded library wraps malloc. It still runs, and each allocation counts once.
 * library: wrapper
 * env: LD_PRELOAD={wrapper}
 * trapprof: --objects
 * refusable: leapfrog malloc
 */
#include "hazard.h"

#include <dlfcn.h>

#ifdef LIBRARY
long wrapped;

void *malloc(size_t size)
{
	static void *(*next)(size_t);

	if (next == NULL)
		next = dlsym(RTLD_NEXT, "malloc");
	wrapped++;
	return next(size);
}
#else
OPAQUE void allocate(void)
{
	free(used(malloc(10)));
}

int main(void)
{
	volatile long *wrapped = dlsym(RTLD_DEFAULT, "wrapped");
	long before = *wrapped;

	for (int i = 0; i < TIMES; i++)
		allocate();
	CHECK(*wrapped - before == TIMES);
	expect_stack("main;allocate;malloc", TIMES);
	expect_total("count ^allocate$", TIMES);
}
#endif
