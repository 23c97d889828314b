/* The line that says which snapshots a view's figures come from. */
#pragma once

#include "query/selection.h"
#include "util/terminal.h"

void snapshot_line_write(const struct terminal *terminal, const struct selection *selection);
