/*
 * The program overwrites its arguments and environment, as servers do to set their title.
 * library: plugin
 * trapprof: --func=target*
 */
#include "plugin.h"

#ifndef LIBRARY
int main(int argc, char **argv)
{
	for (char **entry = environ; *entry != NULL; entry++)
		memset(*entry, 'x', strlen(*entry));
	memset(argv[0], 'x', strlen(argv[0]));
	clearenv();
	call_plugin(dlopen("libplugin.so", RTLD_NOW), TIMES);
}
#endif
