/* --list: the source of each matching function, with flat and cum beside its lines. */
#include "names/memory.h"
#include "report/matcher.h"
#include "report/source_file.h"
#include "report/table.h"
#include "report/terminal.h"
#include "report/view.h"

#include <stdlib.h>
#include <string.h>

#define COLUMN 10
#define NUMBER_COLUMN 6
#define SOURCE_COLUMN (2 * (COLUMN + 1) + NUMBER_COLUMN + 2)
#define CONTEXT_LINES 5

/* A line with figures. */
struct hit {
	const struct row *function; /* in the table of whole functions */
	const char *file;
	uint32_t line;
	int64_t flat, cum;
};

struct listing {
	struct terminal terminal;
	const struct view_call *call;
	/* A function's cum is not the sum of its lines', where it recurses. */
	struct selection by_function;
	struct table functions;
	struct hit *hits;
	size_t hit_count;
	const char *path; /* of `source` */
	struct source_file source;
	struct error source_problem;
};

static void listing_deinit(struct listing *listing)
{
	selection_deinit(&listing->by_function);
	table_deinit(&listing->functions);
	source_file_deinit(&listing->source);
	free(listing->hits);
}

static int in_listed_order(const void *left, const void *right)
{
	const struct hit *a = left, *b = right;
	int files = strcmp(a->file, b->file);

	if (a->function != b->function)
		return ORDER_OF(a->function, b->function);
	return files != 0 ? files : ORDER_OF(a->line, b->line);
}

static const char *name_of(const struct selection *selection, const struct row *row)
{
	return selection->functions[selection->frames[row->frame].function].name;
}

static void find_hits(struct listing *listing, const struct matcher *matcher)
{
	const struct selection *by_line = listing->call->selection;
	struct table_request request = {.metric = by_line->metric,
					.by_cum = listing->call->settings.cum};
	AUTO(pool_deinit) struct pool names = {0};
	AUTO(map_deinit) struct map matching = {0};
	AUTO(table_deinit) struct table lines;

	table_init(&lines, by_line, request);
	table_init(&listing->functions, &listing->by_function, request);
	for (uint32_t i = 0; i < listing->functions.row_count; i++) {
		const char *name = name_of(&listing->by_function, &listing->functions.rows[i]);

		if (matcher_matches(matcher, name))
			map_intern(&matching, (uintptr_t)pool_intern(&names, name), 0, i);
	}
	for (const struct row *row = lines.rows; row < lines.rows + lines.row_count; row++) {
		const struct frame *frame = &by_line->frames[row->frame];
		uintptr_t name = (uintptr_t)pool_intern(&names, name_of(by_line, row));
		uint32_t function = map_get(&matching, name, 0);

		if (function != MAP_ABSENT)
			APPEND(listing->hits, listing->hit_count) =
				(struct hit){&listing->functions.rows[function], frame->file,
					     frame->line, row->flat, row->cum};
	}
	memory_sort(listing->hits, listing->hit_count, sizeof(struct hit), in_listed_order);
}

static void write_figures(const struct listing *listing, int64_t flat, int64_t cum)
{
	enum metric metric = listing->call->selection->metric;

	fprintf(listing->terminal.out, "%*s %*s ", COLUMN,
		flat != 0 ? figure_of(metric, flat).text : ".", COLUMN,
		cum != 0 ? figure_of(metric, cum).text : ".");
}

/* Takes over `text`. */
static void write_text(const struct listing *listing, char *text, size_t used)
{
	terminal_write_name(&listing->terminal, text, used);
	fprintf(listing->terminal.out, "%s\n", terminal_style(&listing->terminal, STYLE_PLAIN));
	free(text);
}

static void write_remark(const struct listing *listing, enum style style, char *text)
{
	fputs(terminal_style(&listing->terminal, style), listing->terminal.out);
	write_text(listing, text, 0);
}

/* `hit` is NULL for a line that is only context. */
static void write_line(const struct listing *listing, size_t number, const struct hit *hit)
{
	bool in_file = number >= 1 && number <= listing->source.line_count;
	FILE *out = listing->terminal.out;

	fputs(terminal_style(&listing->terminal, hit != NULL ? STYLE_BOLD : STYLE_DIM), out);
	write_figures(listing, hit != NULL ? hit->flat : 0, hit != NULL ? hit->cum : 0);
	fprintf(out, "%*s  ", NUMBER_COLUMN,
		number != 0 ? figure_count((int64_t)number).text : "?");
	write_text(listing,
		   in_file ? source_file_line(&listing->source, number) : memory_format("%s", ""),
		   SOURCE_COLUMN);
}

static void open_source(struct listing *listing, const char *path)
{
	if (listing->path != NULL && strcmp(listing->path, path) == 0)
		return;
	source_file_deinit(&listing->source);
	source_file_init(&listing->source, path, NULL, &listing->source_problem);
	listing->path = path;
}

static void write_file_heading(const struct listing *listing)
{
	uint64_t run_ns = listing->call->inputs->files[0].profile.header.start_epoch_ns;

	if (listing->path[0] == '\0') {
		write_remark(
			listing, STYLE_YELLOW,
			memory_format("No lines: build with -g, or install the debug symbols."));
		return;
	}
	write_remark(listing, STYLE_PLAIN, memory_format("%s", listing->path));
	if (listing->source.bytes == NULL)
		write_remark(listing, STYLE_YELLOW,
			     memory_format("Cannot read it: %s.", listing->source_problem.text));
	else if (listing->source.modified_ns > run_ns)
		write_remark(listing, STYLE_YELLOW,
			     memory_format("It has changed since the run: lines may be off."));
}

/* Writes the hits that share `hit`'s function and file, and returns the next one. */
static const struct hit *write_file(struct listing *listing, const struct hit *hit)
{
	const struct hit *end = hit;
	size_t written = 0; /* the last line so far */

	while (end < listing->hits + listing->hit_count && end->function == hit->function &&
	       strcmp(end->file, hit->file) == 0)
		end++;
	open_source(listing, hit->file);
	write_file_heading(listing);
	for (; hit < end; hit++) {
		size_t line = hit->line, lines = line != 0 ? listing->source.line_count : 0;
		size_t from = MAX_OF(line > CONTEXT_LINES ? line - CONTEXT_LINES : 1, written + 1);
		size_t next = hit + 1 < end ? hit[1].line : SIZE_MAX;

		if (written != 0 && from > written + 1 && lines != 0)
			fprintf(listing->terminal.out, "%*s\n", SOURCE_COLUMN - 2, "...");
		for (size_t at = from; at < line && at <= lines; at++)
			write_line(listing, at, NULL);
		write_line(listing, line, hit);
		for (written = line;
		     written < MIN_OF(line + CONTEXT_LINES, lines) && written + 1 < next;)
			write_line(listing, ++written, NULL);
	}
	return end;
}

static void write_function_heading(const struct listing *listing, const struct row *row)
{
	const struct selection *selection = &listing->by_function;
	FILE *out = listing->terminal.out;

	fprintf(out, "\n%s", terminal_style(&listing->terminal, STYLE_BOLD));
	write_figures(listing, row->flat, row->cum);
	fprintf(out, "%*s  ", NUMBER_COLUMN,
		figure_percent(row->cum, selection->whole[selection->metric]).text);
	write_text(listing, memory_format("%s", name_of(selection, row)), SOURCE_COLUMN);
}

static bool write_list(const struct view_call *call, struct error *err)
{
	AUTO(listing_deinit) struct listing listing = {terminal_of(call->out), .call = call};
	AUTO(matcher_deinit) struct matcher matcher = {0};
	struct filter filter = call->selection->filter;

	filter.lines = false;
	if (!matcher_init(&matcher, "--list", call->settings.argument, err) ||
	    !selection_init(&listing.by_function, call->inputs, &filter, err))
		return false;
	find_hits(&listing, &matcher);
	if (listing.hit_count == 0)
		return fail(
			err,
			"--list=%s matches no function in the selected stacks: --text lists them",
			call->settings.argument);
	view_write_heading(call);
	write_remark(
		&listing, STYLE_BOLD,
		memory_format("%*s %*s %*s", COLUMN, "flat", COLUMN, "cum", NUMBER_COLUMN, "line"));
	for (const struct hit *hit = listing.hits; hit < listing.hits + listing.hit_count;) {
		if (hit == listing.hits || hit->function != hit[-1].function)
			write_function_heading(&listing, hit->function);
		hit = write_file(&listing, hit);
	}
	return true;
}

const struct view list_view = {
	.name = "list",
	.flags = VIEW_TAKES_REGEX | VIEW_LINES,
	.write = write_list,
};
