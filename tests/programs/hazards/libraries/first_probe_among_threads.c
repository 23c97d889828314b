/*
 * The first probe comes when a thread that blocks every signal is already running.
 * library: plugin
 * refusable: trap target_plugin
 * refusable: leapfrog target_plugin
 */
#include "plugin.h"

#ifndef LIBRARY
#include "handlers.h"

static void *worker(void *unused)
{
	change_mask(SIG_BLOCK, every_signal());
	call_plugin(dlopen("libplugin.so", RTLD_NOW), TIMES);
	return NULL;
}

int main(void)
{
	run_threads(1, worker);
}
#endif
