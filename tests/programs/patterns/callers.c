/* Looks at its return addresses, itself and through a tail call of dlsym. */
#include <dlfcn.h>
#include <stdlib.h>

#include "tally.h"

extern const char __executable_start[], etext[];

TALLY(calls, "caller_of")

APART const char *caller_of(void)
{
	calls++;
	return __builtin_return_address(0);
}

APART void *next_after_caller(const char *name)
{
	return dlsym(RTLD_NEXT, name);
}

int main(void)
{
	REPEAT(5)
	{
		const char *caller = caller_of();

		if (caller < __executable_start || caller >= etext)
			return 1;
	}
	/* Under the profiler, only a search from the program finds its library. */
	return next_after_caller("trapprof_running") != dlsym(RTLD_NEXT, "trapprof_running") ? 2
											     : 0;
}
