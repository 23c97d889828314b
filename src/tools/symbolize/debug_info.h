/* Lines and inlined functions, from DWARF. */
#pragma once

#include "symbolize/file_search.h"
#include "symbolize/named_frame.h"
#include "symbolize/symbol_table.h"

#include <elfutils/libdw.h>

/* Strings are not cleaned, last as long as the debug information, and may be NULL. */
struct source_frame {
	const char *symbol; /* mangled where the compiler says how */
	const char *name;   /* the name in the source, if demangling the symbol would not give it */
	const char *file;
	uint32_t line;
};

/* What a module's debug information is read from. All of it must outlive that. */
struct debug_source {
	struct elf_image *image;
	struct symbol_table *symbols;
	struct file_search *search; /* for split DWARF, and for dwz's common file */
	const char *module_path;
};

struct debug_info *debug_info_new(struct debug_source source);
void debug_info_free(struct debug_info *info);

/* NULL, or the first thing that could not be read so far, as a clause. */
const char *debug_info_problem(const struct debug_info *info);

/* Stores the frames at an address, innermost first, and returns how many: 0 if it is unknown. */
size_t debug_info_frames(struct debug_info *info, uint64_t address,
			 struct source_frame frames[MAX_INLINED]);

/*
 * Whether the function at `address` was also inlined somewhere: in any unit, which takes one walk
 * over all of them, or else in its own.
 */
enum inlined_copies debug_info_inlined(struct debug_info *info, uint64_t address, bool any_unit);

/* Whether `test` holds for the symbol of some inlined function. */
bool debug_info_any_inlined(struct debug_info *info, symbol_test *test, void *context);

/* The entry of the function that holds `address`. It lasts as long as `info`. */
bool debug_info_function(struct debug_info *info, uint64_t address, Dwarf_Die *function);
