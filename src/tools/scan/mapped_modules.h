/* The executable and the libraries of a scanned process, and the names of their variables. */
#pragma once

#include "scan/process_memory.h"
#include "symbolize/elf_image.h"

struct data_symbol {
	uint64_t start, size; /* as in the file */
	const char *name;     /* raw */
};

struct mapped_module {
	uint64_t start, end; /* with its .bss */
	uint64_t bias;
	const char *path, *name;
	uint64_t tls_bytes;
	struct elf_image main, debug;
	struct data_symbol *symbols; /* read at the first lookup */
	size_t symbol_count;
	bool has_read_symbols;
};

struct mapped_modules {
	struct mapped_module *modules; /* in order of address */
	size_t count;
	bool is_any_missing; /* the file of some code could not be opened */
};

/* Opens their files, which may be out of reach once the process has ended. */
void mapped_modules_init(struct mapped_modules *list, const struct process_memory *memory);
void mapped_modules_deinit(struct mapped_modules *list);

/* The first whose file name starts with `prefix`, or NULL. */
const struct mapped_module *mapped_modules_named(const struct mapped_modules *list,
						 const char *prefix);

/* Whether the program may ask the allocator how much room a block really has, and use it. */
bool mapped_modules_ask_usable_size(const struct mapped_modules *list);

/* The variable at that address of the process, or NULL. */
const struct data_symbol *mapped_module_variable(struct mapped_module *module, uint64_t address);
