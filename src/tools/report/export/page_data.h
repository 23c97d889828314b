/*
 * The JSON inside the --html page. It carries the stacks themselves, with their lines, so the page
 * can search, filter and sum them as the command line does.
 *
 *     {command, duration, warnings, ..., probes,
 *      series: [{name, metrics, processes, threads, slices: [SLICE]}],
 *      sources, frames, texts, packed}
 *
 * The chosen series comes first. A slice is one selection: a series' first has all its stacks, and
 * each process and thread names its own (page_slice.h). Text and single figures are plain JSON.
 * Long runs of numbers are in `packed`, and a field called `at` is an offset there (page_output.h).
 */
#pragma once

#include "report/view.h"

void page_write_data(const struct view_call *call);
