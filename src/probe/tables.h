/* The ways into a function's code that lie in data. Not for the hit path. */
#pragma once

#include "probe/code.h"

/*
 * Visits every address that the function's code or its tables of distances may lead an indirect
 * jump to, and perhaps some more. False if it has no indirect jump.
 */
typedef void table_visitor(void *context, uintptr_t target);
bool tables_visit(const struct code *code, const struct function *function, table_visitor *visit,
		  void *context);

/* Whether an exception may land in `span`. An unreadable table counts as yes. */
bool tables_have_landing_pad(const struct code *code, const struct function *function,
			     struct extent span);
