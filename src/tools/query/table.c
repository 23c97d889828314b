#include "query/table.h"

#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

struct tabulation {
	struct table *table;
	const struct selection *selection;
	struct table_request request;
	int64_t *flat, *cum; /* by node */
	uint32_t *on_path;   /* by frame: how often it is among the callers */
	uint32_t *edge_on_path;
	struct map edges;
};

static uint32_t edge_of(struct tabulation *work, uint32_t node)
{
	const struct node *nodes = work->selection->nodes;
	const struct edge edge = {nodes[nodes[node].parent].frame, nodes[node].frame, 0};
	struct table *table = work->table;
	const uint32_t fresh = (uint32_t)table->edge_count;
	const uint32_t index = map_intern(&work->edges, edge.caller, edge.callee, fresh);

	if (index >= fresh) {
		work->edge_on_path = memory_grow(work->edge_on_path, fresh, sizeof(uint32_t));
		work->edge_on_path[fresh] = 0;
		APPEND(table->edges, table->edge_count) = edge;
	}
	return index;
}

static bool has_edge(const struct tabulation *work, uint32_t node)
{
	return work->request.edges && work->cum[node] != 0 &&
	       work->selection->nodes[node].parent != work->request.under;
}

/* Only the outermost of a recursion adds to cum, since it holds the inner ones. */
static void enter(struct tabulation *work, uint32_t node)
{
	const uint32_t frame = work->selection->nodes[node].frame;
	struct row *row = &work->table->rows[frame];

	row->flat = value_add(row->flat, work->flat[node]);
	if (work->on_path[frame]++ == 0)
		row->cum = value_add(row->cum, work->cum[node]);
	if (!has_edge(work, node))
		return;
	const uint32_t edge = edge_of(work, node);

	if (work->edge_on_path[edge]++ == 0)
		work->table->edges[edge].value =
			value_add(work->table->edges[edge].value, work->cum[node]);
}

static void leave(struct tabulation *work, uint32_t node)
{
	work->on_path[work->selection->nodes[node].frame]--;
	if (!has_edge(work, node))
		return;
	const uint32_t edge = edge_of(work, node);

	work->edge_on_path[edge]--;
}

static void walk(struct tabulation *work)
{
	const struct node *nodes = work->selection->nodes;
	uint32_t node = nodes[work->request.under].first_child;

	while (node != ROOT_NODE) {
		enter(work, node);
		if (nodes[node].first_child != ROOT_NODE) {
			node = nodes[node].first_child;
			continue;
		}
		for (leave(work, node); nodes[node].next_sibling == ROOT_NODE; leave(work, node)) {
			node = nodes[node].parent;
			if (node == work->request.under)
				return;
		}
		node = nodes[node].next_sibling;
	}
}

static int larger_first(int64_t a, int64_t b)
{
	return ORDER_OF(value_magnitude(b), value_magnitude(a));
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct tabulation *work = context;
	const struct frame *frames = work->selection->frames;
	const struct row *a = left;
	const struct row *b = right;
	const int by_flat = larger_first(a->flat, b->flat);
	const int by_cum = larger_first(a->cum, b->cum);

	if (by_cum != 0 && (work->request.by_cum || by_flat == 0))
		return by_cum;
	return by_flat != 0 ? by_flat : strcmp(frames[a->frame].label, frames[b->frame].label);
}

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left;
	const struct edge *b = right;

	if (larger_first(a->value, b->value) != 0)
		return larger_first(a->value, b->value);
	return a->caller != b->caller ? ORDER_OF(a->caller, b->caller)
				      : ORDER_OF(a->callee, b->callee);
}

static void put_in_order(struct tabulation *work)
{
	struct table *table = work->table;
	size_t edge_count = 0;

	for (uint32_t frame = 0; frame < work->selection->frame_count; frame++) {
		const struct row row = {frame, table->rows[frame].flat, table->rows[frame].cum};

		table->row_of[frame] = NO_INDEX;
		if (row.flat != 0 || row.cum != 0)
			table->rows[table->row_count++] = row;
	}
	qsort_r(table->rows, table->row_count, sizeof(struct row), compare_rows, work);
	for (uint32_t i = 0; i < table->row_count; i++)
		table->row_of[table->rows[i].frame] = i;
	for (size_t i = 0; i < table->edge_count; i++)
		if (table->edges[i].value != 0)
			table->edges[edge_count++] = table->edges[i];
	table->edge_count = edge_count;
	memory_sort(table->edges, table->edge_count, sizeof(struct edge), compare_edges);
}

void table_init_from(struct table *table, const struct selection *selection,
		     struct table_request request, const struct table_sums *sums)
{
	struct tabulation work = {
		.table = table,
		.selection = selection,
		.request = request,
		.flat = sums->flat,
		.cum = sums->cum,
		.on_path = NEW_ARRAY(uint32_t, selection->frame_count),
	};

	*table = (struct table){
		.rows = NEW_ARRAY(struct row, selection->frame_count),
		.row_of = NEW_ARRAY(uint32_t, selection->frame_count),
	};
	walk(&work);
	put_in_order(&work);
	free(work.on_path);
	free(work.edge_on_path);
	map_deinit(&work.edges);
}

void table_sums_init(struct table_sums *sums, const struct selection *selection,
		     struct table_request request)
{
	const int64_t *values = selection->values[request.metric];

	sums->flat = selection_own_sums(selection, values, END_AT_FLAT);
	sums->cum = selection_sums(selection, values, request.end);
}

void table_sums_deinit(struct table_sums *sums)
{
	free(sums->flat);
	free(sums->cum);
	*sums = (struct table_sums){0};
}

void table_init(struct table *table, const struct selection *selection,
		struct table_request request)
{
	AUTO(table_sums_deinit) struct table_sums sums = {0};

	table_sums_init(&sums, selection, request);
	table_init_from(table, selection, request, &sums);
}

void table_deinit(struct table *table)
{
	free(table->rows);
	free(table->edges);
	free(table->row_of);
	*table = (struct table){0};
}
