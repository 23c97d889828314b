/* Checks that a total is not within its budget merely because something was not recorded. */
#pragma once

#include "query/selection.h"

/* Fails if nothing could be selected, or if losses could hide more than the `room` that is left. */
bool budget_check_losses(const struct selection *selection, int64_t room, struct error *err);
