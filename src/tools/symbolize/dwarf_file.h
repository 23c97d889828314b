/*
 * Gives libdw the DWARF sections that we choose, rather than a file. So it reads zstd and packages
 * of split DWARF whatever its version, and does not decompress the sections that names never need.
 */
#pragma once

#include "symbolize/elf_image.h"

#include <elfutils/libdw.h>

enum dwarf_section {
	SECTION_INFO,
	SECTION_ABBREV,
	SECTION_STR,
	SECTION_STR_OFFSETS,
	SECTION_RNGLISTS,
	SECTION_RANGES,
	SECTION_ADDR,
	SECTION_LINE,
	SECTION_LINE_STR,
	SECTION_COUNT,
};

struct dwarf_sections {
	struct cursor of[SECTION_COUNT];
};

/* With `is_split`, the sections whose names end in .dwo. */
struct dwarf_sections dwarf_sections_read(struct elf_image *image, bool is_split);

/* A zeroed one is closed. */
struct dwarf_file {
	Dwarf *dwarf;
	Elf *elf;
	struct section_headers *headers;
};

/* The sections' bytes must outlive it. After a failure, dwarf_errmsg has the reason. */
bool dwarf_file_init(struct dwarf_file *file, const struct dwarf_sections *sections, bool is_split);
void dwarf_file_deinit(struct dwarf_file *file);

/* An attribute of the entry, or of the one that it is an instance or the definition of; else 0. */
uint64_t die_number(Dwarf_Die *die, unsigned name);
const char *die_text(Dwarf_Die *die, unsigned name);

/* The entry that declares a function, given one of its instances or its definition. */
Dwarf_Die die_declaration(Dwarf_Die die);

typedef void die_visitor(Dwarf_Die *die, void *context);

/* Visits every entry with this tag beneath `top`, in the scopes that may hold code. */
void die_walk(Dwarf_Die *top, int tag, die_visitor *visit, void *context);
