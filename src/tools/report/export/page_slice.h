/*
 * One slice of the --html page: a selection's totals, the command line's remarks on it, its stacks
 * (page_stacks.h), and whatever else its kind of series has, such as a timeline.
 */
#pragma once

#include "report/export/page_output.h"

/* Selects as a slice needs it: with every line and module apart. False if the filter fails. */
bool page_select(struct selection *selection, const struct inputs *inputs, struct filter filter);

/* Writes one item of a series' `slices`. */
void page_write_slice(struct page *page, const struct selection *selection);
