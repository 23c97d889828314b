/*
 * A library that binds to libc ahead of any preloaded one still has its allocations counted.
 * library: plugin
 * trapprof: --objects
 */
#include "hazard.h"

#include <dlfcn.h>

#ifdef LIBRARY
void *allocate(void)
{
	return malloc(10);
}
#else
int main(void)
{
	void *(*allocate)(void) =
		dlsym(dlopen("libplugin.so", RTLD_NOW | RTLD_DEEPBIND), "allocate");

	for (int i = 0; i < TIMES; i++)
		free(allocate());
	expect_stack("main;allocate;malloc", TIMES);
	expect_total("live ^allocate$", 0);
}
#endif
