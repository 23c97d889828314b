#include "query/startup_frames.h"

#include "util/xalloc.h"

#include <string.h>

static const struct function *function_at(const struct selection *selection, uint32_t node)
{
	return &selection->functions[selection->frames[selection->nodes[node].frame].function];
}

static bool is_startup_function(const struct function *function)
{
	static const char *const names[] = {
		"start",           "start_c",
		"libc_start_main", "libc_start_call_main",
		"call_init",       "libc_start_main_stage2",
		"start_thread",    "clone",
		"clone3",
	};
	const char *module = basename(function->module);
	const bool is_libc = strncmp(module, "libc.so", 7) == 0;

	if (name_is_address(function->name))
		return is_libc;
	/* In a static program these have no library of their own, but keep their underscores. */
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strcmp(function->name + strspn(function->name, "_"), names[i]) == 0)
			return is_libc ||
			       (module[0] != '\0' && (function->name[0] == '_' ||
						      strcmp(names[i], "start_thread") == 0));
	return false;
}

/* A stripped program's _start is known by what it calls. */
static bool calls_libc_start(const struct selection *selection, uint32_t node)
{
	const uint32_t child = selection->nodes[node].first_child;

	return child != ROOT_NODE &&
	       strcmp(function_at(selection, child)->name, "__libc_start_main") == 0;
}

bool *startup_nodes(const struct selection *selection)
{
	const bool is_grouped = selection->filter.by != GROUP_NONE;
	bool *is_startup = NEW_ARRAY(bool, selection->node_count);
	AUTO(memory_release) bool *is_charged = NEW_ARRAY(bool, selection->node_count);

	for (size_t i = 0; i < selection->stack_count; i++) {
		is_charged[selection->stacks[i].end[END_AT_PROBE]] = true;
		/* Under --calls, the one call of main is charged to its caller. */
		if (!selection->series->every_function)
			is_charged[selection->stacks[i].end[END_AT_FLAT]] = true;
	}
	for (uint32_t node = 1; node < selection->node_count; node++) {
		const uint32_t parent = selection->nodes[node].parent;
		const bool is_outermost =
			is_grouped ? parent != ROOT_NODE &&
					     selection->nodes[parent].parent == ROOT_NODE
				   : parent == ROOT_NODE;

		is_startup[node] = (is_outermost || is_startup[parent]) && !is_charged[node] &&
				   (is_startup_function(function_at(selection, node)) ||
				    calls_libc_start(selection, node));
	}
	return is_startup;
}

bool *startup_frames(const struct selection *selection)
{
	AUTO(memory_release) bool *by_node = startup_nodes(selection);
	bool *by_frame = NEW_ARRAY(bool, selection->frame_count);

	memset(by_frame, true, selection->frame_count);
	for (uint32_t node = 1; node < selection->node_count; node++)
		by_frame[selection->nodes[node].frame] &= by_node[node];
	return by_frame;
}
