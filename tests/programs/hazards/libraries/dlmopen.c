/*
 * A library lives in a namespace of its own, with a second libc, which can block signals too.
 * library: plugin
 * args: {plugin}
 * trapprof: --func=target_plugin --objects
 */
#include "plugin.h"

#ifdef LIBRARY
#include "handlers.h"

void allocate(void)
{
	change_mask(SIG_BLOCK, every_signal());
	free(used(malloc(10)));
}
#else
int main(int argc, char **argv)
{
	void *plugin = dlmopen(LM_ID_NEWLM, argv[1], RTLD_NOW);

	call_plugin(plugin, TIMES);
	((void (*)(void))dlsym(plugin, "allocate"))();
	call_plugin(dlopen(argv[1], RTLD_NOW), TIMES);
	CHECK(dlclose(plugin) == 0);
	expect_total("bytes ^allocate$ --heap=malloc", 10);
}
#endif
