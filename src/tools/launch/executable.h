/* What the launcher needs to know of an ELF file. The only user of libelf here. */
#pragma once

#include "base/compiler.h"

struct executable {
	struct Elf *elf;
	unsigned word_bits; /* 64 or 32; 0 if it is not for x86-64 or i386 */
	bool is_program;    /* not an object file or a core dump */
	const char *loader; /* NULL if it asks for none */
	bool is_loader;
	bool needs_libraries;
	const char *dynamic_names; /* the string table of what it imports, exports and needs */
	size_t dynamic_names_size;
};

/* False if `fd` is no ELF file. A failed one, like a zeroed one, may be passed to deinit. */
bool executable_init(struct executable *executable, int fd);
void executable_deinit(struct executable *executable);

/* The sanitizer that it was built with, such as "AddressSanitizer", or NULL. */
const char *executable_sanitizer(const struct executable *executable);

/* Visits the symbol of each variable that it defines, except the thread-local ones. */
void executable_each_variable(const struct executable *executable,
			      void (*visit)(const char *symbol, void *context), void *context);

/* Whether it defines or uses a symbol whose name is, or ends with, `name`. */
bool executable_mentions(const struct executable *executable, const char *name);
