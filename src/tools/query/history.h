/* The live bytes of a selection's stacks over time, and which of them keep rising. */
#pragma once

#include "query/selection.h"

/* A stack's floor must rise from each of these windows to the next. */
#define GROWTH_WINDOWS 6

struct history {
	size_t moment_count;
	uint64_t *ns;           /* by moment: since the start of the run */
	uint32_t *columns;      /* by stack; NO_INDEX for one that never held anything */
	uint32_t column_count;  /* the last is for the stacks that were kept only as a sum */
	int64_t *live, *lowest; /* by moment, then by column; lowest since the moment before */
};

/* Of one file, up to its chosen moment. The selection's metric must be METRIC_GROWTH. */
void history_init(struct history *history, const struct selection *selection, size_t file);
void history_deinit(struct history *history);

/* The part of the run that the growth of a file is judged by. */
struct growth_period {
	uint64_t start_ns, end_ns; /* the starts of the first and the last window */
	int64_t rest;              /* by how much the sum of the smaller stacks rose */
};

struct growth_period growth_period_of(const struct selection *selection, size_t file);

/* Fills the selection's METRIC_GROWTH: by how much each stack's floor rose, if it did each time. */
void growth_fill(struct selection *selection);
