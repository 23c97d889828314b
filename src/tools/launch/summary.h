/* The summary at the end of a run: totals, top callers, losses, and the command to type next. */
#pragma once

#include "launch/launch.h"
#include "symbolize/names.h"

void summary_print(const struct profile *profile, const struct names *names,
		   const struct launch *launch);
