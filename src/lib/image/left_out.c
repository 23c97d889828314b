/*
 * Stands in for the parts of the library that the image leaves out.
 *
 * The SIGTRAP guard cannot start in a running process, whose signal frames hold masks that it has
 * not translated, and it cannot be undone. So the image makes only jumps.
 *
 * An interpreter's hooks can be set and removed only by a thread that holds its lock. An idle
 * interpreter never runs such code, so a detach could not restore it.
 */
#include "modules/loaded.h"
#include "modules/symbols.h"
#include "runtime/runtime.h"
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

void runtime_start(struct options *options)
{
	for (size_t i = 0; options->runtime != RUNTIME_NONE && i < loaded_count(); i++) {
		if (symbols_exported_address(loaded_get(i), "ruby_run_node") != 0 ||
		    symbols_exported_address(loaded_get(i), "Py_Initialize") != 0) {
			record_note(PROFILE_NOTE_HINT,
				    "this is a native profile: for the script's own frames and "
				    "objects, start the interpreter with trapprof");
			return;
		}
	}
}

void runtime_stop(void)
{
}

bool runtime_is_active(void)
{
	return false;
}
