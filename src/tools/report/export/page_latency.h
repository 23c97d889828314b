/* The durations of a timed series in the --html page: what --latency shows. */
#pragma once

#include "report/export/page_output.h"

/*
 * Writes `latency`, the functions with the most time, each with its percentiles and its `bars` of
 * three numbers: from, to and calls. And `slowest`, single calls with their frames, innermost
 * first.
 */
void page_write_latency(struct page *page, const struct selection *selection);
