/*
 * Constructors and destructors call the function, in a linked library and in one loaded later.
 * library: linked -Wl,-Bsymbolic
 * library: loaded -Wl,-Bsymbolic
 * cflags: -Wl,--no-as-needed {linked}
 * trapprof: --func=target_plugin --objects
 */
#include "plugin.h"

#ifdef LIBRARY
OPAQUE __attribute__((constructor)) void set_up(void)
{
	free(used(malloc(10)));
	expect_stack("set_up;plugin_run;target_plugin", plugin_run(TIMES));
}

OPAQUE __attribute__((destructor)) void tear_down(void)
{
	expect_stack("tear_down;plugin_run;target_plugin", plugin_run(TIMES));
}
#else
int main(void)
{
	CHECK(dlclose(dlopen("libloaded.so", RTLD_NOW)) == 0);
	expect_calls("target_plugin", 4 * TIMES);
	expect_total("bytes ^set_up$ --heap=malloc", 20);
}
#endif
