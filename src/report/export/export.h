/* The views that write for another program: a browser, Graphviz or another profile viewer. */
#pragma once

#include "report/view.h"

extern const struct view html_view, pprof_view, callgrind_view, speedscope_view;
extern const struct view dot_view, svg_view, pdf_view, png_view, gif_view;

/* What a metric of the series is, for a heading: "Allocations", "Live bytes". */
const char *export_metric_title(const struct series *series, enum metric metric);

/*
 * Whether the selection's stacks end where `metric` is charged. Under --calls, a call is charged to
 * its caller and its time to the function itself, so each takes a selection of its own.
 */
bool export_holds_metric(const struct selection *selection, enum metric metric);

/* "count", "bytes" or "nanoseconds". */
const char *export_unit_name(enum metric metric);

/* The filters in force, as on a command line; empty if there are none. Free the result. */
char *export_filters(const struct filter *filter);
