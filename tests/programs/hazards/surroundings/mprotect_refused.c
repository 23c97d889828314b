/*
 * Code may not be made writable, so a library that is loaded later cannot be patched.
 * library: plugin
 * trapprof: --func=target*
 * refusable: * target_plugin
 */
#include "plugin.h"

#ifndef LIBRARY
#include "filters.h"
#include "target.h"

int main(void)
{
	filter_system_call(SYS_mprotect, PROT_WRITE, SECCOMP_RET_ERRNO | EACCES);
	call_plugin(dlopen("libplugin.so", RTLD_NOW), TIMES);
	caller(TIMES);
	expect_own_count();
}
#endif
