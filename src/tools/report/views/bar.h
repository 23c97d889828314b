/* The bar at the end of a row of a chart in a terminal. */
#pragma once

#include "report/columns.h"

/* Ends a line with `value` as a share of `largest`. A negative one is drawn with minus signs. */
void bar_write(struct line *line, int64_t value, uint64_t largest);
