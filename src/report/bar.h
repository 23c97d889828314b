/* The bar at the end of a row of a chart in a terminal. */
#pragma once

#include "report/terminal.h"

/*
 * Writes `value` as a share of `largest` across the rest of a line of which `used` columns are
 * taken, and ends the line. A negative value is drawn with minus signs.
 */
void bar_write(const struct terminal *terminal, size_t used, int64_t value, uint64_t largest);
