/* The ways into a function's code that lie in data. Not for the hit path. */
#pragma once

#include "probe/code.h"

/*
 * Visits every address that the function's jump tables and computed gotos may lead to, and perhaps
 * some more. `is_switch` is false where the word may as well be a pointer to a function.
 */
typedef void table_visitor(void *context, uintptr_t target, bool is_switch);
void tables_visit(const struct code *code, const struct function *function, table_visitor *visit,
		  void *context);

/* Whether an exception may land in `span`. An unreadable table counts as yes. */
bool tables_have_landing_pad(const struct code *code, const struct function *function,
			     struct extent span);
