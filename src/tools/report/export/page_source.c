#include "report/export/page_source.h"

#include "report/views/source_file.h"
#include "util/terminal.h"
#include "util/xalloc.h"

#include <string.h>

#define TOP_FUNCTIONS 40U
#define CONTEXT_LINES 5
#define LONGEST_LINE_COLUMNS 200
#define MOST_WANTED_LINES 2000

static int by_cum(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return a->cum != b->cum ? ORDER_OF(value_magnitude(b->cum), value_magnitude(a->cum))
				: ORDER_OF(a->frame, b->frame);
}

/* A wrapper is not where its allocations are decided, and would crowd out those that are. */
static void rank_rows(uint32_t *ranks, const struct selection *selection, const struct table *table)
{
	for (uint32_t i = 0, rank = 0; i < table->row_count && rank < TOP_FUNCTIONS; i++) {
		const uint32_t function = selection->frames[table->rows[i].frame].function;

		if (selection->functions[function].is_wrapper ||
		    selection->functions[function].file[0] == '\0')
			continue;
		ranks[function] = MIN_OF(ranks[function], rank);
		rank++;
	}
}

static void want_line(struct page *page, struct wanted_line wanted)
{
	const uint32_t fresh = (uint32_t)page->wanted_line_count;
	const uint32_t index =
		map_intern(&page->known_lines, (uintptr_t)wanted.file, wanted.line, fresh);

	if (index == fresh)
		APPEND(page->wanted_lines, page->wanted_line_count) = wanted;
	page->wanted_lines[index].rank = MIN_OF(page->wanted_lines[index].rank, wanted.rank);
}

void page_want_source(struct page *page, const struct page_columns *columns)
{
	const struct selection *selection = columns->selection;
	AUTO(memory_release) struct node *nodes = page_regrouped_nodes(selection, false);
	AUTO(memory_release) uint32_t *ranks = NEW_ARRAY(uint32_t, selection->function_count);

	memset(ranks, 0xff, selection->function_count * sizeof(*ranks));
	for (size_t i = 0; i < columns->count; i++) {
		AUTO(table_deinit) struct table table;

		page_column_table(&table, selection, nodes, &columns->items[i], SIDE_NOW,
				  (struct table_request){0});
		rank_rows(ranks, selection, &table);
		memory_sort(table.rows, table.row_count, sizeof(*table.rows), by_cum);
		rank_rows(ranks, selection, &table);
	}
	for (const struct frame *frame = selection->frames;
	     frame != NULL && frame < selection->frames + selection->frame_count; frame++)
		if (frame->line != 0 && ranks[frame->function] < TOP_FUNCTIONS)
			want_line(page, (struct wanted_line){frame->file, frame->line,
							     ranks[frame->function]});
}

static int by_place(const void *left, const void *right)
{
	const struct wanted_line *a = left, *b = right;

	return a->file != b->file ? strcmp(a->file, b->file) : ORDER_OF(a->line, b->line);
}

static int by_rank(const void *left, const void *right)
{
	const struct wanted_line *a = left, *b = right;

	return a->rank != b->rank ? ORDER_OF(a->rank, b->rank) : by_place(a, b);
}

static void write_line(struct json *json, const struct source_file *source, size_t number)
{
	AUTO(memory_release) char *whole = source_file_line(source, number);
	AUTO(memory_release) char *text = terminal_shorten(whole, LONGEST_LINE_COLUMNS);

	json_text(json, figure_count((int64_t)number).text, text);
}

/* Writes the file of the lines from `wanted` to `end`. */
static void write_file(struct page *page, const struct view_call *call,
		       const struct wanted_line *wanted, const struct wanted_line *end)
{
	AUTO(source_file_deinit) struct source_file source;
	struct json *json = &page->json;
	struct error problem;
	const bool is_read =
		source_file_init(&source, wanted->file, call->settings.sysroot, &problem);
	size_t next = 1;

	json_open_object(json, NULL);
	json_text(json, "file", page_text(page, wanted->file));
	json_text(json, "problem", is_read ? NULL : string_clean(&page->strings, problem.text));
	json_boolean(json, "changed",
		     source.modified_ns > call->inputs->files[0].profile.header.start_epoch_ns);
	json_open_object(json, "lines");
	for (; wanted < end; wanted++) {
		const size_t line = wanted->line;

		next = MAX_OF(next, line - MIN_OF(line, CONTEXT_LINES));
		for (; next <= MIN_OF(line + CONTEXT_LINES, source.line_count); next++)
			write_line(json, &source, next);
	}
	json_close_object(json);
	json_close_object(json);
}

void page_write_sources(struct page *page, const struct view_call *call)
{
	struct wanted_line *lines = page->wanted_lines;
	const size_t count =
		call->settings.no_source ? 0 : MIN_OF(page->wanted_line_count, MOST_WANTED_LINES);

	memory_sort(lines, page->wanted_line_count, sizeof(*lines), by_rank);
	memory_sort(lines, count, sizeof(*lines), by_place);
	json_boolean(&page->json, "noSource", call->settings.no_source);
	json_open_array(&page->json, "sources");
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && lines[end].file == lines[first].file)
			end++;
		write_file(page, call, lines + first, lines + end);
	}
	json_close_array(&page->json);
}
