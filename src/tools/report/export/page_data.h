/*
 * The JSON inside the --html page. All arithmetic is done here, by the code behind the other views,
 * so the page's figures equal theirs and its size does not follow the profile's.
 *
 *     {command, duration, warnings, ..., probes,
 *      series: [{name, metric, steps, ...,
 *                threads: [{name, metrics: [{name, now, topDown, bottomUp, table, sizes, ...}]}]}],
 *      names, places}
 *
 * The chosen series comes first, and the first of its threads is all of them. Trees and tables are
 * flat arrays of numbers, so many to a row; a function is an index into `names` and `places`, where
 * 0 is the root. With a base, `table` and `sizes` hold differences.
 */
#pragma once

#include "query/selection.h"
#include "report/export/json.h"

struct page_name {
	const char *name, *place;
};

struct page {
	struct json json;
	struct string_table texts;
	struct map known_names;
	struct page_name *names;
	size_t name_count;
};

void page_write_data(const struct selection *selection, FILE *out);

/* For page_data.c: one item of `series`. */
void page_write_series(struct page *page, const struct selection *selection);

/* A copy in the page's string table, cut to a length that a browser can lay out. */
const char *page_text(struct page *page, const char *text);
