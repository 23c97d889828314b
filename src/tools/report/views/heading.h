/* The lines that begin a terminal view: the run, totals, filters, other series and warnings. */
#pragma once

#include "report/view.h"
#include "util/terminal.h"

void heading_write(const struct view_call *call);

/* Only its caveats, a sentence to a line. The --html page shows them too. */
void heading_write_remarks(const struct terminal *terminal, const struct selection *selection);
