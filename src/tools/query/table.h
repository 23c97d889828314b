/* Flat and cum per frame, and the edges between frames. Each counts once per stack. */
#pragma once

#include "query/selection.h"

struct row {
	uint32_t frame;
	int64_t flat, cum;
};

struct edge {
	uint32_t caller, callee; /* frames; equal for direct recursion */
	int64_t value;
};

struct table_request {
	enum metric metric;
	enum stack_end end; /* where cum and edges end; flat is always at END_AT_FLAT */
	uint32_t under;     /* only what lies beneath this node */
	bool by_cum;        /* the order of the rows; else by flat */
	bool edges;
};

struct table {
	struct row *rows;   /* largest magnitude first; none has both figures 0 */
	struct edge *edges; /* likewise */
	size_t row_count, edge_count;
	uint32_t *row_of; /* by frame; NO_INDEX for none */
};

void table_init(struct table *table, const struct selection *selection,
		struct table_request request);
void table_deinit(struct table *table);

/* The part of the work that tables share when only `under` differs. */
struct table_sums {
	int64_t *flat, *cum; /* by node */
};

void table_sums_init(struct table_sums *sums, const struct selection *selection,
		     struct table_request request);
void table_sums_deinit(struct table_sums *sums);
void table_init_from(struct table *table, const struct selection *selection,
		     struct table_request request, const struct table_sums *sums);
