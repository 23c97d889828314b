/* Finds and reads a module's frame descriptions (FDEs). Safe on the hit path. */
#pragma once

#include "base/cursor.h"
#include "base/radix_sort.h"
#include "modules/module.h"

struct fde {
	uintptr_t start, end; /* the code that it describes */
	uintptr_t lsda;       /* the table of landing pads, or 0 */
	struct cursor initial_instructions;
	struct cursor instructions;
	uintptr_t code_alignment;
	intptr_t data_alignment;
	uintptr_t return_column;
	uint8_t pointer_encoding;
	bool is_signal_frame;
};

/* Reads the FDE that lies at `address` in .eh_frame. */
bool eh_frame_read(const struct module *module, uintptr_t address, struct fde *fde);

/* FDEs are numbered in address order. */
size_t eh_frame_count(const struct module *module);
bool eh_frame_get(const struct module *module, size_t index, struct fde *fde);

/* Where that FDE's code starts, without reading it; UINTPTR_MAX past the last one. */
uintptr_t eh_frame_start(const struct module *module, size_t index);

/* How many FDEs start at or before `address`. */
size_t eh_frame_rank(const struct module *module, uintptr_t address);

/* A copy of a module's .debug_frame section. */
struct debug_frame {
	struct cursor bytes;
	const struct keyed *index; /* each FDE's offset in `bytes`, by its code's in the module */
	size_t count;
};

/* False if what is at `offset` is a CIE, or is damaged. */
bool debug_frame_read(const struct module *module, const struct debug_frame *table, uint32_t offset,
		      struct fde *fde);

/* Searches .eh_frame, and then .debug_frame. The functions above know only .eh_frame. */
bool eh_frame_find(const struct module *module, uintptr_t address, struct fde *fde);

#define EH_ENCODING_OMITTED 0xff
/* Reads a pointer in a DW_EH_PE encoding. An indirect one yields the address that holds it. */
uintptr_t eh_frame_pointer(struct cursor *cursor, uint8_t encoding);
