/* A selection's figures by key, with most of its metric first. */
#pragma once

#include "query/selection.h"

struct key_total {
	const char *key; /* NULL for the hits that have none */
	int64_t values[METRIC_LIMIT];
	struct call_times times;
	int64_t rank; /* the value in the selection's metric */
};

struct key_totals {
	struct key_total *keys;
	size_t count;
};

void key_totals_init(struct key_totals *totals, const struct selection *selection);
void key_totals_deinit(struct key_totals *totals);
