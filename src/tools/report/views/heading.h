/* The lines that begin a terminal view: the run, totals, filters, other series and warnings. */
#pragma once

#include "report/view.h"

void heading_write(const struct view_call *call);
