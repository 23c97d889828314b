/* The summary's lines about memory: what a snapshot found, and which question to ask next. */
#pragma once

#include "reader/profile.h"

void memory_hints_print_figures(const struct profile *profile);

/* `report` is how to call trapprof-report, and `file` the profile, both quoted for a shell. */
void memory_hints_print_commands(const struct profile *profile, const char *report,
				 const char *file);
