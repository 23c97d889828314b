/* The reasons why a total that is within its budget may still not pass. */
#pragma once

#include "query/selection.h"

/* Fails if nothing could be selected, or if losses could hide more than the `room` that is left. */
bool certainty_check(const struct selection *selection, int64_t room, struct error *err);
