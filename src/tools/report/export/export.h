/* Titles and unit names that the export formats share. */
#pragma once

#include "report/view.h"

/* What a metric of the series is, for a heading: "Allocations", "Live bytes". */
const char *export_metric_title(const struct series *series, enum metric metric);

/* "count", "bytes" or "nanoseconds". */
const char *export_unit_name(enum metric metric);
