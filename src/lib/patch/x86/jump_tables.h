/*
 * Finds jump tables and landing pads: the entries into a function's code that only data names. Not
 * for the hit path.
 */
#pragma once

#include "patch/x86/scan.h"

/*
 * Visits each of the scan's targets that the function's code or its tables of distances may lead an
 * indirect jump to, and perhaps some more. False if it has no indirect jump.
 */
bool jump_tables_scan(const struct code *code, const struct function *function,
		      const struct scan *scan);

/* Whether an exception may land in `span`. An unreadable table counts as yes. */
bool jump_tables_have_landing_pad(const struct code *code, const struct function *function,
				  struct extent span);
