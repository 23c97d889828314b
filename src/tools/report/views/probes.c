/* --probes: what was patched, how, and how often it was hit. */
#include "query/probe_list.h"
#include "report/columns.h"
#include "report/views/heading.h"
#include "util/xalloc.h"

#define ROLE_COLUMNS 7
#define ENGINE_COLUMNS 8
#define INLINED_COLUMNS 7
#define WIDEST_MODULE 20

static void write_remarks(const struct terminal *terminal, const struct listed_probe *probe)
{
	static const struct {
		enum profile_probe_flag flag;
		const char *text;
	} remarks[] = {
		{PROFILE_PROBE_BECAME_TRAP,
		 "a leapfrog that became a trap when a second thread started"},
		{PROFILE_PROBE_COUNTS_LOOPS, "loops back to its entry count as calls"},
		{PROFILE_PROBE_NEVER_TIMED, "its return cannot be caught, so it is never timed"},
	};
	const struct call_times *times = &probe->times;
	const int indent = VALUE_COLUMNS + 1;

	if (probe->refused != NULL)
		terminal_write_line(terminal, STYLE_YELLOW, "%*srefused: %s", indent, "",
				    probe->refused);
	for (size_t i = 0; i < COUNT_OF(remarks); i++)
		if ((probe->flags & remarks[i].flag) &&
		    (probe->is_timed || remarks[i].flag != PROFILE_PROBE_NEVER_TIMED))
			terminal_write_line(terminal, STYLE_DIM, "%*s%s", indent, "",
					    remarks[i].text);
	if (probe->clauses[0] != '\0')
		terminal_write_line(terminal, STYLE_DIM, "%*s%s", indent, "", probe->clauses);
	if (probe->uncounted.passed_over != 0)
		terminal_write_line(terminal, STYLE_DIM, "%*spassed over %s", indent, "",
				    figure_count(probe->uncounted.passed_over).text);
	if (times->timed > 0)
		terminal_write_line(
			terminal, STYLE_DIM, "%*stotal %s, self %s, min %s, mean %s, max %s",
			indent, "", figure_time(times->outermost_ns).text,
			figure_time(times->self_ns).text, figure_time(times->min_ns).text,
			figure_time(times->total_ns / times->timed).text,
			figure_time(times->max_ns).text);
	if (probe->latency.total > 0)
		terminal_write_line(terminal, STYLE_DIM, "%*sp50 %s, p90 %s, p99 %s, p999 %s",
				    indent, "",
				    figure_time(probe->percentile_ns[PERCENTILE_50]).text,
				    figure_time(probe->percentile_ns[PERCENTILE_90]).text,
				    figure_time(probe->percentile_ns[PERCENTILE_99]).text,
				    figure_time(probe->percentile_ns[PERCENTILE_999]).text);
}

static size_t module_columns(const struct terminal *terminal, const struct probe_list *list)
{
	size_t columns = sizeof("module") - 1;

	for (size_t i = 0; i < list->count; i++)
		columns = MAX_OF(columns, terminal_columns(list->probes[i].module));
	return terminal->width != 0 ? MIN_OF(columns, WIDEST_MODULE) : columns;
}

static void write_cells(struct line *line, const char *const cells[6], size_t widest)
{
	AUTO(memory_release) char *module = terminal_shorten(cells[4], widest);

	line_cell(line, cells[0], VALUE_COLUMNS);
	line_cell(line, cells[1], ROLE_COLUMNS);
	line_cell(line, cells[2], ENGINE_COLUMNS);
	line_cell(line, cells[3], INLINED_COLUMNS);
	line_cell(line, module, widest);
	line_end(line, 0, cells[5]);
}

static void write_shared_code(const struct terminal *terminal, const struct inputs *inputs)
{
	AUTO(string_table_deinit) struct string_table groups = {0};
	AUTO(map_deinit) struct map seen = {0};

	for (size_t i = 0; i < inputs->count; i++) {
		const struct profile *profile = &inputs->files[i].profile;

		for (size_t k = 0; k < profile->shared_code_count; k++) {
			const char *group = string_intern(&groups, profile->shared_code[k]);
			const uint32_t fresh = (uint32_t)seen.count;

			if (map_intern(&seen, (uintptr_t)group, 0, fresh) != fresh)
				continue;
			if (fresh == 0)
				fputs("\nFunctions with one address, which share their figures:\n",
				      terminal->out);
			terminal_write_line(terminal, STYLE_PLAIN, "  %s", group);
		}
	}
}

static bool write_probes(const struct view_call *call, struct error *err)
{
	static const char *const titles[] = {"hits",    "role",   "engine",
					     "inlined", "module", "function"};
	const struct terminal terminal = terminal_of(call->out);
	AUTO(probe_list_deinit) struct probe_list list = {0};
	struct line line = {.terminal = &terminal};

	(void)err;
	probe_list_init(&list, call->selection);
	const size_t widest = module_columns(&terminal, &list);

	heading_write(call);
	write_cells(&line, titles, widest);
	for (size_t i = 0; i < list.count; i++) {
		const struct listed_probe *probe = &list.probes[i];
		const struct figure hits = figure_count(probe->hits);
		const char *const cells[] = {
			hits.text,
			probe->role,
			probe->refused != NULL ? "refused" : probe->engine,
			inlined_copies_name(probe->inlined),
			probe->module[0] != '\0' ? probe->module : "-",
			probe->function,
		};

		write_cells(&line, cells, widest);
		write_remarks(&terminal, probe);
	}
	write_shared_code(&terminal, call->inputs);
	return true;
}

const struct view probes_view = {.name = "probes", .flags = VIEW_WARNS, .write = write_probes};
