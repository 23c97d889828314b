/* Lines and inlined functions, from DWARF. The only user of libdw's DWARF reader. */
#pragma once

#include "symbolize/elf_image.h"
#include "symbolize/named_frame.h"

/* Strings are not cleaned, last as long as the debug information, and may be NULL. */
struct source_frame {
	const char *symbol;    /* mangled where the compiler says how */
	const char *directory; /* what `file` is relative to, if it is */
	const char *file;
	uint32_t line;
};

/* NULL if the image has none that can be read. The image must outlive it. */
struct debug_info *debug_info_new(const struct elf_image *image);
void debug_info_free(struct debug_info *info);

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
