/*
 * The bounds of a module's functions, from the symbol tables read so far or else from .eh_frame. A
 * .cold part counts as a function. Addresses are run-time ones. Not thread-safe: hold the
 * instrument lock. Not for the hit path.
 */
#pragma once

#include "modules/symbols.h"

/*
 * The innermost function that holds `address`. False in padding, and in code that nothing
 * describes. A symbol without a size reaches to the end of its FDE, or else to the next start.
 */
bool function_holding(const struct module *module, uintptr_t address, struct extent *function);

/* The lowest start of a function, label or FDE above `address`, or the code segment's end. */
uintptr_t function_start_after(const struct module *module, uintptr_t address);

/* Whether a function symbol or a label lies at `address`. */
bool function_has_name(const struct module *module, uintptr_t address);

/* Visits every function symbol and label at `address`. */
void function_visit_names(const struct module *module, uintptr_t address, symbol_visitor *visit,
			  void *context);

/* Visits all of them in order of address, once functions_prepare has succeeded. */
void functions_visit_all(const struct module *module, symbol_visitor *visit, void *context);

/* Sorts the symbols now. If memory is short it returns false, and only FDEs are used. */
bool functions_prepare(const struct module *module);
