/*
 * Libraries come and go while other threads are in hits.
 * library: plugin
 */
#include "plugin.h"

#ifndef LIBRARY
#include "target.h"

static volatile bool stop;

static void *worker(void *unused)
{
	while (!stop)
		caller(1);
	return NULL;
}

int main(void)
{
	pthread_t thread = start_thread(worker, NULL);

	for (int i = 0; i < 20; i++) {
		void *plugin = dlopen("libplugin.so", RTLD_NOW);

		call_plugin(plugin, 10);
		CHECK(dlclose(plugin) == 0);
	}
	stop = true;
	join_thread(thread);
	expect_own_count();
}
#endif
