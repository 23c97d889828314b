/* The table of --top, which the heap views show too. */
#pragma once

#include "report/view.h"

#define TOP_ROWS 20

/* With --by, one table for each group. */
void top_write_tables(const struct view_call *call, size_t rows);
