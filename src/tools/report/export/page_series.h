/* One series of the --html page: its metrics, its processes and threads, and their slices. */
#pragma once

#include "report/export/page_output.h"

/* `all` comes from page_select. The page starts with `metric`. */
void page_write_series(struct page *page, const struct selection *all, enum metric metric);
