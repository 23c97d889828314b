/*
 * -gsplit-dwarf leaves only a skeleton of each unit in the program. This finds the rest: in a .dwo
 * file, in an object file (clang's -gsplit-dwarf=single), or in the program's .dwp package.
 */
#pragma once

#include "symbolize/dwarf_file.h"
#include "symbolize/file_search.h"

/* What the split units of one module share. Set the first three, and leave the rest zero. */
struct split_dwarf {
	struct file_search *search;
	const char *module_path;
	const struct dwarf_sections *skeleton_sections;
	bool sought_package;
	struct elf_image package;
	struct dwarf_sections package_sections;
	struct cursor package_index;
};

void split_dwarf_deinit(struct split_dwarf *split);

/* A zeroed one is closed. */
struct split_unit {
	struct elf_image image; /* closed if the unit is in the package */
	struct dwarf_file file;
	Dwarf_Die die;
};

/* The name of the file that the compiler wrote the unit to; NULL if this is no skeleton. */
const char *split_unit_name(Dwarf_Die *skeleton);

bool split_unit_init(struct split_unit *unit, struct split_dwarf *split, Dwarf_Die *skeleton);
void split_unit_deinit(struct split_unit *unit);
