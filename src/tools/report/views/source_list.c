/* --list: the source of each matching function, with flat and cum beside its lines. */
#include "query/matcher.h"
#include "query/select.h"
#include "query/table.h"
#include "report/columns.h"
#include "report/views/heading.h"
#include "report/views/source_file.h"
#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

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
	AUTO(string_table_deinit) struct string_table names = {0};
	AUTO(map_deinit) struct map matching = {0};
	AUTO(table_deinit) struct table lines;

	table_init(&lines, by_line, request);
	table_init(&listing->functions, &listing->by_function, request);
	for (uint32_t i = 0; i < listing->functions.row_count; i++) {
		const char *name = name_of(&listing->by_function, &listing->functions.rows[i]);

		if (matcher_matches(matcher, name))
			map_intern(&matching, (uintptr_t)string_intern(&names, name), 0, i);
	}
	for (const struct row *row = lines.rows; row != NULL && row < lines.rows + lines.row_count;
	     row++) {
		const struct frame *frame = &by_line->frames[row->frame];
		uintptr_t name = (uintptr_t)string_intern(&names, name_of(by_line, row));
		uint32_t function = map_get(&matching, name, 0);

		if (function != MAP_ABSENT)
			APPEND(listing->hits, listing->hit_count) =
				(struct hit){&listing->functions.rows[function], frame->file,
					     frame->line, row->flat, row->cum};
	}
	memory_sort(listing->hits, listing->hit_count, sizeof(struct hit), in_listed_order);
}

static struct line start_line(const struct listing *listing, enum style style, int64_t flat,
			      int64_t cum, const char *third)
{
	const struct selection *selection = listing->call->selection;
	struct line line = {.terminal = &listing->terminal};

	fputs(terminal_style(line.terminal, style), line.terminal->out);
	line_cell(&line, flat != 0 ? value_cell(selection, selection->metric, flat).text : ".",
		  VALUE_COLUMNS);
	line_cell(&line, cum != 0 ? value_cell(selection, selection->metric, cum).text : ".",
		  VALUE_COLUMNS);
	line_cell(&line, third, PERCENT_COLUMNS);
	return line;
}

static void end_line(struct line *line, const char *text)
{
	line_end(line, 0, text);
	fputs(terminal_style(line->terminal, STYLE_PLAIN), line->terminal->out);
}

/* `hit` is NULL for a line that is only context. */
static void write_line(const struct listing *listing, size_t number, const struct hit *hit)
{
	bool in_file = number >= 1 && number <= listing->source.line_count;
	AUTO(memory_release)
	char *text = in_file ? source_file_line(&listing->source, number) : NULL;
	struct figure figure = number != 0 ? figure_count((int64_t)number) : (struct figure){"?"};
	struct line line =
		hit != NULL ? start_line(listing, STYLE_BOLD, hit->flat, hit->cum, figure.text)
			    : start_line(listing, STYLE_DIM, 0, 0, figure.text);

	end_line(&line, in_file ? text : "");
}

static void write_words(const struct listing *listing, const char *flat, const char *cum,
			const char *number)
{
	fprintf(listing->terminal.out, "%*s %*s %*s\n", VALUE_COLUMNS, flat, VALUE_COLUMNS, cum,
		PERCENT_COLUMNS, number);
}

static void open_source(struct listing *listing, const char *path)
{
	if (listing->path != NULL && strcmp(listing->path, path) == 0)
		return;
	source_file_deinit(&listing->source);
	source_file_init(&listing->source, path, listing->call->settings.sysroot,
			 &listing->source_problem);
	listing->path = path;
}

static void write_file_heading(const struct listing *listing)
{
	const struct terminal *terminal = &listing->terminal;
	uint64_t run_ns = listing->call->inputs->files[0].profile.header.start_epoch_ns;

	if (listing->path[0] == '\0') {
		terminal_write_line(terminal, STYLE_YELLOW,
				    "No lines: build with -g, or install the debug symbols.");
		return;
	}
	terminal_write_name(terminal, listing->path, 0);
	fputc('\n', terminal->out);
	if (listing->source.bytes == NULL)
		terminal_write_line(terminal, STYLE_YELLOW, "Cannot read it: %s.",
				    listing->source_problem.text);
	else if (listing->source.modified_ns > run_ns)
		terminal_write_line(terminal, STYLE_YELLOW,
				    "It has changed since the run: lines may be off.");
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
			write_words(listing, "", "", "...");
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

	fputc('\n', listing->terminal.out);
	struct line line =
		start_line(listing, STYLE_BOLD, row->flat, row->cum,
			   figure_percent(row->cum, selection->whole[selection->metric]).text);

	end_line(&line, name_of(selection, row));
}

static bool write_list(const struct view_call *call, struct error *err)
{
	AUTO(listing_deinit) struct listing listing = {terminal_of(call->out), .call = call};
	AUTO(matcher_deinit) struct matcher matcher = {0};
	struct filter filter = call->selection->filter;

	filter.lines = false;
	if (!matcher_init(&matcher, "list", call->settings.argument, err) ||
	    !selection_init(&listing.by_function, call->inputs, &filter, err))
		return false;
	find_hits(&listing, &matcher);
	if (listing.hit_count == 0)
		return fail(
			err,
			"--list=%s matches no function in the selected stacks: --text lists them",
			call->settings.argument);
	heading_write(call);
	write_words(&listing, "flat", "cum", "line");
	for (const struct hit *hit = listing.hits;
	     hit != NULL && hit < listing.hits + listing.hit_count;) {
		if (hit == listing.hits || hit->function != hit[-1].function)
			write_function_heading(&listing, hit->function);
		hit = write_file(&listing, hit);
	}
	return true;
}

const struct view list_view = {
	.name = "list",
	.flags = VIEW_TAKES_REGEX | VIEW_LINES | VIEW_WARNS,
	.write = write_list,
};
