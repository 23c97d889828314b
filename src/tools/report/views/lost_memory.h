/* --leaks where there is a snapshot: lost memory first, apart from what is reachable. */
#pragma once

#include "report/view.h"

bool lost_memory_write(const struct view_call *call, struct error *err);
