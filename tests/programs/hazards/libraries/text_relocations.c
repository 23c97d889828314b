/*
 * The loader writes into the function's first instruction after it has told us of the library.
 * library: plugin -Wl,-z,notext
 */
#include "assembly.h"

#include <dlfcn.h>

#ifdef LIBRARY
long cell = 42;

#ifdef __x86_64__
FUNCTION(target, "movabs cell, %rax; ret");
#else
FUNCTION(target, "mov cell, %eax; ret");
#endif
#else
int main(void)
{
	long (*target)(void) = dlsym(dlopen("libplugin.so", RTLD_NOW), "target");

	for (int i = 0; i < TIMES; i++)
		CHECK(target() == 42);
	expect_from_main(target, TIMES);
}
#endif
