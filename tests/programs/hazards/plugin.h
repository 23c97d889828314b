/* A library with a function to probe, and the program's way to call it. */
#pragma once

#include "hazard.h"

#include <dlfcn.h>

#ifdef LIBRARY
OPAQUE long target_plugin(long *counter)
{
	return __atomic_add_fetch(counter, 1, __ATOMIC_RELAXED);
}

OPAQUE long plugin_run(long times)
{
	long count = 0;

	while (times-- > 0)
		target_plugin(&count);
	return count;
}
#else
OPAQUE void call_plugin(void *plugin, long times)
{
	CHECK(plugin != NULL);

	long (*run)(long) = dlsym(plugin, "plugin_run");

	CHECK(run != NULL && run(times) == times);
	expect_stack("call_plugin;plugin_run;target_plugin", times);
}
#endif
