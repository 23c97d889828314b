/*
 * Language runtimes: where a process turns out to be an interpreter, its own objects, calls and
 * frames are recorded. A language implements `struct runtime` with hit/script.h, and is listed in
 * runtime.c. Callers take turns. Not for the hit path.
 */
#pragma once

#include "config/options.h"
#include "modules/module.h"

struct runtime {
	/* If the module is this language's interpreter, prepares to record it in this run. */
	bool (*start)(const struct module *module, const struct options *options);
	void (*stop)(void);
	/* Whether the executable is just the interpreter, rather than a program that embeds it. */
	bool (*is_the_program)(void);
};

/* Between hit_start and instrument_start. It may cancel rules that the runtime answers itself. */
void runtime_start(struct options *options);

/* Before hit_stop. */
void runtime_stop(void);

/* Whether a runtime has something to record even if no function can be patched. */
bool runtime_is_active(void);
