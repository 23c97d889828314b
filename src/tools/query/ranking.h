/* The order of rows in a report: the largest magnitude first, then by label. */
#pragma once

#include "base/compiler.h"

struct ranked {
	int64_t value;
	const char *label;
	uint32_t index;
};

void ranking_sort(struct ranked *items, size_t count);
