/* The figures that the --html page has for each stack of a selection. */
#pragma once

#include "query/table.h"

enum column_side {
	SIDE_NOW,
	SIDE_BASE,
	SIDE_LIMIT,
};

struct page_column {
	const char *name; /* a metric's, or "called" or "timed": the calls of the probed function */
	int64_t *values[SIDE_LIMIT]; /* by stack; not differences. The base's may be NULL. */
	enum stack_end flat_end, cum_end;
};

struct page_columns {
	const struct selection *selection;
	struct page_column *items;
	size_t count;
};

bool page_has_column(const struct selection *selection, enum metric metric);

/* The selection has `lines` and `modules` set, and under --calls its metric is the count. */
void page_columns_init(struct page_columns *columns, const struct selection *selection);
void page_columns_deinit(struct page_columns *columns);

/*
 * The selection's nodes, with one frame standing for all of a function's, or for all of a line's.
 * Free the result.
 */
struct node *page_regrouped_nodes(const struct selection *selection, bool by_line);

/* Flat and cum of one side of a column, over such nodes. */
void page_column_table(struct table *table, const struct selection *selection, struct node *nodes,
		       const struct page_column *column, enum column_side side,
		       struct table_request request);
