/* What a language provides, besides its use of script/script.h. runtime.c lists them all. */
#pragma once

#include "config/options.h"
#include "modules/module.h"

struct runtime {
	/* If the module is this language's interpreter, prepares to record it in this session. */
	bool (*start)(const struct module *module, const struct options *options);
	void (*stop)(void);
	/* Whether it records something that was asked for, even if no function can be patched. */
	bool (*needs_no_patch)(void);
	/*
	 * Whether the executable is just the interpreter, rather than a program that embeds it.
	 * NULL if the runtime counts no calls.
	 */
	bool (*is_the_program)(void);
};
