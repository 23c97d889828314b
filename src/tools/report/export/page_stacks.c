#include "report/export/page_stacks.h"

#include "report/export/page_fold.h"
#include "util/xalloc.h"

#include <stdlib.h>

/* A slice may take a third of the room that is left, but at least this. */
#define LEAST_ROOM_BYTES ((size_t)16 << 10)
#define ROW_BYTES 4

struct stack_writer {
	struct page *page;
	const struct selection *selection;
	struct fold fold;
	uint32_t *frames; /* by the selection's frame: the page's, or 0 until it has one */
	/* By node: its number, from 1, among those where stacks end; and that of its [folded]. */
	uint32_t *own_end, *folded_end;
	uint32_t *stacks; /* by the selection's stack: the page's, from 1, or 0 if it has none */
	uint32_t node_count, end_count, stack_count;
	struct node *by_function, *by_line; /* for the tables of a folded tree */
	size_t table_room;                  /* for each of those */
};

static void stack_writer_deinit(struct stack_writer *writer)
{
	fold_deinit(&writer->fold);
	free(writer->frames);
	free(writer->own_end);
	free(writer->folded_end);
	free(writer->by_function);
	free(writer->by_line);
}

static void pack_frame(const struct stack_writer *writer, uint32_t frame)
{
	if (writer->frames[frame] == PAGE_ROOT_FRAME)
		writer->frames[frame] = page_frame(writer->page, writer->selection, frame);
	page_pack(writer->page, writer->frames[frame]);
}

/* Where the number of this stack's end is kept. */
static uint32_t *place_of(const struct stack_writer *writer, const struct stack *stack)
{
	const uint32_t leaf = stack->end[END_AT_PROBE];
	const uint32_t kept = writer->fold.kept_as[leaf];

	return kept == leaf ? &writer->own_end[leaf] : &writer->folded_end[kept];
}

/* Until the tree is packed, a stack's place holds 1 more than the way up to its charged node. */
static void mark_stacks(const struct stack_writer *writer)
{
	const struct selection *selection = writer->selection;

	for (const struct stack *stack = selection->stacks;
	     stack != NULL && stack < selection->stacks + selection->stack_count; stack++) {
		uint32_t node = stack->end[END_AT_PROBE];
		const bool is_kept = writer->fold.kept_as[node] == node;
		uint32_t *place = place_of(writer, stack);

		if (!is_kept && writer->fold.is_whole)
			continue;
		for (*place = 1; is_kept && node > stack->end[END_AT_FLAT]; ++*place)
			node = selection->nodes[node].parent;
	}
}

static void pack_end(struct stack_writer *writer, uint32_t *place)
{
	page_pack(writer->page, (int64_t)*place - 1);
	if (*place != 0)
		*place = ++writer->end_count;
	writer->node_count++;
}

/* Returns how many nodes it leaves open. */
static uint32_t pack_folded(struct stack_writer *writer, uint32_t parent)
{
	if (writer->folded_end[parent] == 0)
		return 0;
	page_pack(writer->page, 0);
	page_pack(writer->page, PAGE_FOLDED_FRAME);
	pack_end(writer, &writer->folded_end[parent]);
	return 1;
}

static uint32_t first_kept(const struct stack_writer *writer, uint32_t sibling)
{
	while (writer->fold.kept_as[sibling] != sibling)
		sibling = writer->selection->nodes[sibling].next_sibling;
	return sibling;
}

static void pack_tree(struct stack_writer *writer)
{
	const struct node *nodes = writer->selection->nodes;
	uint32_t node = ROOT_NODE;

	for (writer->node_count = 1;;) {
		uint32_t closed = pack_folded(writer, node);
		uint32_t next = first_kept(writer, nodes[node].first_child);

		for (; next == ROOT_NODE && node != ROOT_NODE; node = nodes[node].parent, closed++)
			next = first_kept(writer, nodes[node].next_sibling);
		if (next == ROOT_NODE)
			return;
		node = next;
		page_pack(writer->page, closed);
		pack_frame(writer, nodes[node].frame);
		pack_end(writer, &writer->own_end[node]);
	}
}

/* Folded stacks lose their keys too, or there could be as many of them as before. */
static const char *key_of(const struct stack_writer *writer, const struct stack *stack)
{
	const uint32_t leaf = stack->end[END_AT_PROBE];

	if (writer->fold.kept_as[leaf] != leaf)
		return "[folded]";
	return stack->key != NULL ? stack->key : NO_KEY_NAME;
}

static void number_keyed_stacks(struct stack_writer *writer)
{
	const struct selection *selection = writer->selection;
	AUTO(map_deinit) struct map known = {0};
	struct page *page = writer->page;

	json_open_object(&page->json, "keyed");
	page_start_numbers(page);
	for (size_t i = 0; i < selection->stack_count; i++) {
		const uint32_t end = *place_of(writer, &selection->stacks[i]);

		if (end == 0)
			continue;
		const uint32_t key = page_text_number(page, key_of(writer, &selection->stacks[i]));

		writer->stacks[i] = map_intern(&known, end, key, writer->stack_count + 1);
		if (writer->stacks[i] <= writer->stack_count)
			continue;
		writer->stack_count++;
		page_pack(page, end - 1);
		page_pack(page, key);
	}
	json_integer(&page->json, "count", writer->stack_count);
	json_close_object(&page->json);
}

static void number_stacks(struct stack_writer *writer)
{
	const struct selection *selection = writer->selection;

	if (selection->series->has_keys && selection->metric != METRIC_RETAINED) {
		number_keyed_stacks(writer);
		return;
	}
	for (size_t i = 0; i < selection->stack_count; i++)
		writer->stacks[i] = *place_of(writer, &selection->stacks[i]);
	writer->stack_count = writer->end_count;
}

/* Takes the frame's share of a table's room, if that much is left. */
static bool frame_fits(const struct stack_writer *writer, uint32_t frame, size_t *room)
{
	const struct selection *selection = writer->selection;
	const char *name = selection->functions[selection->frames[frame].function].name;
	const size_t size = ROW_BYTES + page_name_size(writer->page, name);

	if (size > *room)
		return false;
	*room -= size;
	page_spend(writer->page, size);
	return true;
}

/* Both return whether all of the table fitted. */
static bool write_rows(const struct stack_writer *writer, const char *key,
		       const struct table *table)
{
	struct page *page = writer->page;
	size_t room = writer->table_room, count = 0;

	json_open_object(&page->json, key);
	page_start_numbers(page);
	for (; count < table->row_count && frame_fits(writer, table->rows[count].frame, &room);
	     count++) {
		pack_frame(writer, table->rows[count].frame);
		page_pack(page, table->rows[count].flat);
		page_pack(page, table->rows[count].cum);
	}
	json_integer(&page->json, "count", (int64_t)count);
	json_close_object(&page->json);
	return count == table->row_count;
}

static bool write_edges(const struct stack_writer *writer, const struct table *table)
{
	struct page *page = writer->page;
	const struct edge *edge = table->edges;
	size_t room = writer->table_room, count = 0;

	json_open_object(&page->json, "edges");
	page_start_numbers(page);
	for (; count < table->edge_count && frame_fits(writer, edge->caller, &room) &&
	       frame_fits(writer, edge->callee, &room);
	     count++, edge++) {
		pack_frame(writer, edge->caller);
		pack_frame(writer, edge->callee);
		page_pack(page, edge->value);
	}
	json_integer(&page->json, "count", (int64_t)count);
	json_close_object(&page->json);
	return count == table->edge_count;
}

static void write_tables(const struct stack_writer *writer, const struct page_column *column,
			 enum column_side side)
{
	AUTO(table_deinit) struct table functions;
	AUTO(table_deinit) struct table lines;
	struct json *json = &writer->page->json;

	page_column_table(&functions, writer->selection, writer->by_function, column, side,
			  (struct table_request){.by_cum = true, .edges = true});
	page_column_table(&lines, writer->selection, writer->by_line, column, side,
			  (struct table_request){.by_cum = true});
	json_open_object(json, "tables");
	bool whole = write_rows(writer, "functions", &functions);

	whole &= write_rows(writer, "sites", &lines);
	whole &= write_edges(writer, &functions);
	json_boolean(json, "whole", whole);
	json_close_object(json);
}

static void write_side(const struct stack_writer *writer, const struct page_column *column,
		       enum column_side side)
{
	const struct selection *selection = writer->selection;
	AUTO(memory_release) int64_t *sums = NEW_ARRAY(int64_t, writer->stack_count + 1);
	struct page *page = writer->page;

	for (size_t i = 0; i < selection->stack_count; i++) {
		int64_t *sum = &sums[writer->stacks[i]];

		*sum = value_add(*sum, column->values[side][i]);
	}
	json_open_object(&page->json, side == SIDE_NOW ? "now" : "base");
	page_start_numbers(page);
	for (size_t i = 1; i <= writer->stack_count; i++)
		page_pack(page, sums[i]);
	if (!writer->fold.is_whole)
		write_tables(writer, column, side);
	json_close_object(&page->json);
}

static void write_column(const struct stack_writer *writer, const struct page_column *column)
{
	static const char *const ends[] = {[END_AT_FLAT] = "charged", [END_AT_PROBE] = "leaf"};
	struct json *json = &writer->page->json;

	json_open_object(json, column->name);
	json_text(json, "flatEnd", ends[column->flat_end]);
	json_text(json, "cumEnd", ends[column->cum_end]);
	for (enum column_side side = SIDE_NOW; side < SIDE_LIMIT; side++)
		if (column->values[side] != NULL)
			write_side(writer, column, side);
	json_close_object(json);
}

uint32_t *page_write_stacks(struct page *page, const struct page_columns *columns)
{
	const struct selection *selection = columns->selection;
	const size_t room = MAX_OF(page->room / 3, LEAST_ROOM_BYTES);
	AUTO(stack_writer_deinit)
	struct stack_writer writer = {
		.page = page,
		.selection = selection,
		.frames = NEW_ARRAY(uint32_t, selection->frame_count),
		.own_end = NEW_ARRAY(uint32_t, selection->node_count),
		.folded_end = NEW_ARRAY(uint32_t, selection->node_count),
		.stacks = NEW_ARRAY(uint32_t, selection->stack_count),
		.table_room = room / 2 / MAX_OF(columns->count, 1),
	};
	struct json *json = &page->json;

	fold_init(&writer.fold, page, columns, room);
	page_spend(page, writer.fold.size);
	if (!writer.fold.is_whole) {
		writer.by_function = page_regrouped_nodes(selection, false);
		writer.by_line = page_regrouped_nodes(selection, true);
	}
	mark_stacks(&writer);
	page_start_numbers(page);
	pack_tree(&writer);
	json_integer(json, "nodeCount", writer.node_count);
	json_integer(json, "endCount", writer.end_count);
	number_stacks(&writer);
	json_boolean(json, "folded", !writer.fold.is_whole);
	json_open_object(json, "columns");
	for (size_t i = 0; i < columns->count; i++)
		write_column(&writer, &columns->items[i]);
	json_close_object(json);
	return writer.stacks;
}
