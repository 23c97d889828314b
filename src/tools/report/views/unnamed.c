#include "report/views/unnamed.h"

#include "query/ranking.h"
#include "util/xalloc.h"

#include <string.h>

#define LEAST_SHARE 0.2
#define MAX_FILES 3

/*
 * The function that is charged or, since an allocator is often a program's one exported function,
 * its caller; NO_INDEX if both have names. The caller of main or of a thread does not count.
 */
static uint32_t unnamed_function(const struct selection *selection, const bool *is_unnamed,
				 uint32_t node)
{
	const uint32_t charged = selection->frames[selection->nodes[node].frame].function;
	const uint32_t parent = selection->nodes[node].parent;

	if (is_unnamed[charged])
		return charged;
	if (parent == ROOT_NODE)
		return NO_INDEX;
	const uint32_t caller = selection->frames[selection->nodes[parent].frame].function;

	return is_unnamed[caller] && selection->functions[caller].module ==
					     selection->functions[charged].module
		       ? caller
		       : NO_INDEX;
}

static void write_file(const struct terminal *terminal, const struct inputs *inputs,
		       const char *path, struct figure share)
{
	for (const struct input *input = inputs->files; input < inputs->files + inputs->count;
	     input++) {
		for (size_t i = 0; i < input->profile.module_count; i++) {
			const struct loaded_file *module = &input->profile.modules[i];
			const struct build_id id = module_build_id(&module->record);

			if (strcmp(module->path, path) != 0)
				continue;
			terminal_write_line(terminal, STYLE_YELLOW,
					    "No symbols: %s of this is in or under unnamed "
					    "functions of %s (%s%s).",
					    share.text, path,
					    id.size > 0 ? "build id " : "no build id",
					    build_id_text(id).text);
			return;
		}
	}
}

static void write_command(const struct terminal *terminal, const char *path)
{
	const bool needs_quotes = strpbrk(path, " \"$&'()*;<>?[\\`|#~!{") != NULL || path[0] == '-';

	terminal_write_line(terminal, STYLE_YELLOW,
			    "To name them, install its debug package, set DEBUGINFOD_URLS or add "
			    "--debug-dir=DIR, and type: trapprof-report --symbolize %s",
			    needs_quotes ? "FILE" : path);
}

void unnamed_write_advice(const struct terminal *terminal, const struct selection *selection)
{
	const int64_t *values = selection->values[selection->metric];
	AUTO(memory_release) bool *is_unnamed = NEW_ARRAY(bool, selection->function_count);
	AUTO(memory_release) double *sums = NEW_ARRAY(double, selection->function_count);
	AUTO(memory_release) struct ranked *files = NULL;
	AUTO(map_deinit) struct map by_path = {0};
	size_t count = 0;
	double total = 0;

	for (size_t i = 0; i < selection->function_count; i++)
		is_unnamed[i] = name_is_address(selection->functions[i].name) &&
				selection->functions[i].module[0] == '/';
	for (size_t i = 0; i < selection->stack_count; i++) {
		const uint32_t function = unnamed_function(selection, is_unnamed,
							   selection->stacks[i].end[END_AT_FLAT]);

		total += (double)value_magnitude(values[i]);
		if (function != NO_INDEX)
			sums[function] += (double)value_magnitude(values[i]);
	}
	/* In millionths, so that no sum can overflow. */
	for (size_t i = 0; i < selection->function_count; i++) {
		if (sums[i] == 0)
			continue;
		const char *path = selection->functions[i].module;
		const uint32_t index = map_intern(&by_path, (uintptr_t)path, 0, (uint32_t)count);

		if (index >= count)
			APPEND(files, count) = (struct ranked){.label = path};
		files[index].value += (int64_t)(sums[i] / total * 1e6 + 0.5);
	}
	ranking_sort(files, count);
	size_t shown = 0;

	for (; shown < MIN_OF(count, MAX_FILES) && (double)files[shown].value >= LEAST_SHARE * 1e6;
	     shown++)
		write_file(terminal, selection->inputs, files[shown].label,
			   figure_percent(files[shown].value, 1000000));
	if (shown > 0)
		write_command(terminal, selection->inputs->files[0].profile.path);
}
