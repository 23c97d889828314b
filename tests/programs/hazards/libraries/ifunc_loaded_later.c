/*
 * A resolver needs its library's relocations, which are not done when the loader first tells us.
 * library: plugin
 * trapprof: --func=chosen
 */
#include "plugin.h"

#ifdef LIBRARY
static void *resolve(void)
{
	return getpid() > 0 ? target_plugin : NULL;
}

long chosen(long *counter) __attribute__((ifunc("resolve")));
#else
int main(void)
{
	long (*chosen)(long *) = dlsym(dlopen("libplugin.so", RTLD_NOW), "chosen");
	long count = 0;

	for (int i = 0; i < TIMES; i++)
		chosen(&count);
	expect_calls("*", count);
}
#endif
