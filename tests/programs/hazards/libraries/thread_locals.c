/*
 * The loader allocates a library's thread-local block at its first use, inside __tls_get_addr.
 * library: plugin
 * trapprof: --objects
 */
#include "hazard.h"

#include <dlfcn.h>

#ifdef LIBRARY
static __thread char block[5000];

void *touch(void *unused)
{
	return used(block);
}
#else
int main(void)
{
	run_threads(4, dlsym(dlopen("libplugin.so", RTLD_NOW), "touch"));
	expect_stack("touch;*;malloc", 4);
}
#endif
