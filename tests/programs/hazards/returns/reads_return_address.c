/*
 * dlopen and dlsym find their caller's RUNPATH and place in the search order by return address.
 * library: plugin
 * trapprof: --time --func=dl*@libc
 * trapprof: --func=dlopen@libc --func=dlsym@libc --within=dl*@libc
 * refusable: leapfrog *
 * may-lose: untimed
 */
#include "hazard.h"

#ifndef LIBRARY
#include <dlfcn.h>

int main(void)
{
	CHECK(dlopen("libplugin.so", RTLD_NOW) != NULL);
	CHECK(dlsym(RTLD_NEXT, "puts") == dlsym(RTLD_DEFAULT, "puts"));
	expect_calls("dlopen", 1);
	expect_calls("dlsym", 2);
}
#endif
