/* Makes a stripped Go program a symbol table, from Go's own. Not for the hit path. */
#pragma once

#include "modules/symbol_tables.h"

/* Sets `full` and `made_bytes`. Functions that are written in assembly become labels. */
bool go_symbols_read(const struct module *module, struct symbols *symbols);
