/* Patterns and patch sets that matched nothing in a whole run. */
#pragma once

#include "symbolize/symbolizer.h"

/*
 * Reports each, with similar names, and returns whether there was none. While a process is still
 * recording they may yet match, so they are only warnings.
 */
bool unmatched_check(const struct profile *profile, struct symbolizer *symbolizer);

/* The same for the symbols that the SPECs' values name. */
bool unmatched_check_symbols(const struct profile *profile);
