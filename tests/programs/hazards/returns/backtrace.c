/*
 * backtrace inside probed functions still finds each caller, in order.
 * cflags: -rdynamic
 * trapprof: --func=target* --time
 * trapprof: --alloc=target_inner --within=target_outer
 */
#include "hazard.h"

#include <dlfcn.h>
#include <execinfo.h>

OPAQUE void *target_inner(size_t size)
{
	void *frames[32];
	int count = backtrace(frames, COUNT_OF(frames));
	Dl_info info;

	for (int i = 0; i < count; i++) {
		if (dladdr(frames[i], &info) && info.dli_sname != NULL)
			puts(info.dli_sname);
	}
	return stdout;
}

OPAQUE void target_outer(void)
{
	target_inner(1);
}

int main(void)
{
	target_outer();
	target_outer();
	expect_stack("main;target_outer;target_inner", 2);
}
