/*
 * Stands in for the parts of the library that the image leaves out.
 *
 * The SIGTRAP guard cannot start in a running process, whose signal frames hold masks that it has
 * not translated, and it cannot be undone. So the image makes only jumps.
 *
 * Ruby's hooks can be set and removed only by a thread that holds its lock. An idle interpreter
 * never runs such code, so a detach could not restore it.
 */
#include "modules/symbols.h"
#include "runtime/ruby/ruby.h"
#include "sigtrap/guard.h"
#include "writer/shared_records.h"

enum refusal guard_start(void)
{
	return REFUSE_NO_GUARD;
}

enum refusal guard_add_module(const struct module *module)
{
	(void)module;
	return REFUSE_NOTHING;
}

enum refusal guard_end(enum refusal why)
{
	(void)why;
	return REFUSE_NOTHING;
}

static bool decline_ruby(const struct module *module, const struct options *options)
{
	(void)options;
	if (symbols_exported_address(module, "ruby_run_node") != 0)
		record_note(PROFILE_NOTE_HINT,
			    "this is a native profile: for the script's own frames and "
			    "objects, start the interpreter with trapprof");
	return false;
}

const struct runtime ruby_runtime = {.start = decline_ruby};
