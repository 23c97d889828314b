/* The source text of the --html page: a few lines around those of the top functions. */
#pragma once

#include "report/export/page_columns.h"
#include "report/export/page_output.h"
#include "report/view.h"

/* Asks for the lines of the functions that lead some column, by flat or by cum. */
void page_want_source(struct page *page, const struct page_columns *columns);

/* Writes `sources`: for each file {file, problem, changed, lines: {NUMBER: text}}. */
void page_write_sources(struct page *page, const struct view_call *call);
