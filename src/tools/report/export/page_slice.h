/*
 * One slice of the --html page: a selection's totals, the command line's remarks on it, its stacks
 * (page_stacks.h), and whatever else its kind of series has, such as a timeline. Its
 * `holders` is a slice too, whose stacks are paths of holders.
 */
#pragma once

#include "report/export/page_output.h"

/* Selects as a slice needs it: with every line and module apart. The filter names the series. */
bool page_select(struct selection *selection, const struct inputs *inputs, struct filter filter);

/* Writes one item of a series' `slices`. */
void page_write_slice(struct page *page, const struct selection *selection);

/* Whether --at or --since was given. The page then has only what is live at a moment. */
static inline bool page_is_of_moment(const struct inputs *inputs)
{
	return inputs->moments.at != NULL || inputs->moments.since != NULL;
}
