/* The function symbols of a module, by address. Names are raw, and last as long as the images. */
#pragma once

#include "symbolize/elf_image.h"

struct function_symbol {
	uint64_t start, size;
	const char *name;
	bool is_local;
	bool is_old_version;
};

/* A zeroed table is empty. */
struct symbol_table {
	struct function_symbol *symbols;
	size_t count;
	bool sorted;
	bool has_nim;  /* the module holds code that Nim generated */
	bool has_libc; /* it is linked statically */
};

/* Adds the image's full symbol table, or else its exported one. Returns whether it was full. */
bool symbol_table_add(struct symbol_table *table, const struct elf_image *image);
void symbol_table_deinit(struct symbol_table *table);

/* The preferred alias of the function that covers `address`, or of a label exactly there; or NULL.
 */
const char *symbol_table_find(struct symbol_table *table, uint64_t address);
