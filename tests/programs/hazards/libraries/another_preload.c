/*
 * Another preloaded library wraps malloc. It still runs, and each allocation counts once.
 * library: wrapper
 * args: {wrapper}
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

static void start_again_with(const char *library, const char *self)
{
	char *list;

	CHECK(asprintf(&list, "%s %s", library, getenv("LD_PRELOAD") ?: "") > 0);
	CHECK(setenv("LD_PRELOAD", list, 1) == 0 && execl(self, self, NULL) == 0);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		start_again_with(argv[1], argv[0]);

	volatile long *wrapped = dlsym(RTLD_DEFAULT, "wrapped");
	long before = *wrapped;

	for (int i = 0; i < TIMES; i++)
		allocate();
	CHECK(*wrapped - before == TIMES);
	expect_stack("main;allocate;malloc", TIMES);
	expect_total("count ^allocate$", TIMES);
}
#endif
