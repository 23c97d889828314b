/* From a place in CPython's bytecode to its line, as PyCode_Addr2Line does. Hit path. */
#pragma once

#include "base/compiler.h"

/* A code object's co_linetable; in 3.9, its co_lnotab. */
struct line_table {
	const uint8_t *bytes;
	size_t size;
	int first_line;
	unsigned minor; /* the version of Python */
};

/* `offset` is in bytes, and negative before the first instruction. Returns 0 for no line. */
int line_table_find(const struct line_table *table, intptr_t offset);
