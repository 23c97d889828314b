/* dwz moves what the debug files of a package share into one common file. This finds that file. */
#pragma once

#include "symbolize/file_search.h"

/* Stores in `name` what `referrer` calls its common file, or NULL if it has none. */
bool common_dwarf_open(struct elf_image *common, struct elf_image *referrer,
		       struct file_search *search, const char **name);
