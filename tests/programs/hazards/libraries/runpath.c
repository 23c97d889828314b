/*
 * dlopen finds a library by its caller's RUNPATH.
 * library: plugin
 */
#include "plugin.h"

#ifndef LIBRARY
int main(void)
{
	call_plugin(dlopen("libplugin.so", RTLD_LAZY), TIMES);
	expect_stack("main;call_plugin;plugin_run;target_plugin", TIMES);
}
#endif
