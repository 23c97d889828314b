/*
 * A heap's history in steps of equal length. Each process recorded its own moments: between them
 * live bytes hold and the rest is interpolated. Processes are summed. Time runs from the start of
 * each file's run.
 */
#pragma once

#include "query/selection.h"

struct step {
	uint64_t end_ns;
	int64_t live, rss;    /* the highest within the step, process by process */
	int64_t count, bytes; /* allocated within it */
};

/* The time of the last moment of the selected heap and processes; 0 if there is none. */
uint64_t steps_span(const struct selection *selection, bool of_base);

void steps_fill(struct step *steps, size_t count, uint64_t span_ns,
		const struct selection *selection, bool of_base);
