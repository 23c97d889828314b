/* Tells of files whose unnamed functions hold much of a report, and how to get their symbols. */
#pragma once

#include "query/selection.h"
#include "util/terminal.h"

void unnamed_write_advice(const struct terminal *terminal, const struct selection *selection);
