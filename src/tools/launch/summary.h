/* The few lines at the end of a run: totals, top callers, what was missed, and what to type next.
 */
#pragma once

#include "launch/finish.h"

void summary_print(const struct profile *profile, const struct names *names, const struct run *run);
