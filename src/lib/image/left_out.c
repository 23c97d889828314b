/*
 * Stands in for the parts of the library that the image leaves out.
 *
 * The SIGTRAP guard cannot start in a running process, whose signal frames hold masks that it has
 * not translated, and it cannot be undone. So the image makes only jumps.
 *
 * An interpreter's hooks can be set and removed only by a thread that holds its lock. An idle
 * interpreter never runs such code, so a detach could not restore it.
 */
#include "runtime/runtime.h"
#include "sigtrap/guard.h"

enum refusal guard_start(void)
{
	return REFUSE_NO_GUARD;
}

enum refusal guard_add_module(const struct module *module)
{
	(void)module;
	return REFUSE_NOTHING;
}

void runtime_start(struct options *options)
{
	(void)options;
}

void runtime_stop(void)
{
}

bool runtime_is_active(void)
{
	return false;
}
