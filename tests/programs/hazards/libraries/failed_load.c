/*
 * A library is mapped and patched, and then fails to link.
 * library: broken -DBROKEN
 * library: plugin
 */
#include "plugin.h"

#ifdef BROKEN
extern long nowhere;
long *wanted = &nowhere;
#endif

#ifndef LIBRARY
int main(void)
{
	CHECK(dlopen("libbroken.so", RTLD_NOW) == NULL && strstr(dlerror(), "nowhere") != NULL);
	call_plugin(dlopen("libplugin.so", RTLD_NOW), TIMES);
	CHECK(dlerror() == NULL);
}
#endif
