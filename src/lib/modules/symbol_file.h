/* Finds the file that has a module's full symbol table. Not for the hit path. */
#pragma once

#include "modules/elf_file.h"

/*
 * Maps the module's own file or, if that is stripped, its separate debug file: by build id, then by
 * debug link, in the places where gdb looks. Returns 0, -ENODATA if the module is stripped and has
 * no such file, or why its own file could not be read.
 */
int symbol_file_init(struct elf_file *file, const struct module *module);

/* Maps the module's own file, stripped or not. Returns 0 or a negative errno. */
int symbol_file_map_own(struct elf_file *file, const struct module *module);
