/*
 * After dlclose another library takes the same address, with other names and other frames.
 * library: first -DNAME=first -DFRAME=200
 * library: second -DNAME=second -DFRAME=600
 */
#include "plugin.h"

#ifdef LIBRARY
OPAQUE long NAME(long times)
{
	char frame[FRAME];

	used(frame);
	return plugin_run(times);
}
#else
OPAQUE void *load_and_call(const char *file, const char *name)
{
	void *library = dlopen(file, RTLD_NOW);
	long (*function)(long) = dlsym(library, name);

	CHECK(function(TIMES) == TIMES && dlclose(library) == 0);
	return function;
}

int main(void)
{
	int reused = 0;

	for (int i = 0; i < 5; i++)
		reused += load_and_call("libfirst.so", "first") ==
			  load_and_call("libsecond.so", "second");
	CHECK(reused > 0);
	expect_stack("main;load_and_call;first;plugin_run;target_plugin", 5 * TIMES);
	expect_stack("main;load_and_call;second;plugin_run;target_plugin", 5 * TIMES);
}
#endif
