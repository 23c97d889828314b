/* What a language provides, besides its use of script/script.h. runtime.c lists them all. */
#pragma once

#include "config/options.h"
#include "modules/module.h"

struct runtime {
	/* If the module is this language's interpreter, prepares to record it in this session. */
	bool (*start)(const struct module *module, const struct options *options);
	void (*stop)(void);
	/* Whether the executable is just the interpreter, rather than a program that embeds it. */
	bool (*is_the_program)(void);
};
