/* The functions of a stripped Go program, from the table that Go's runtime keeps for itself. */
#pragma once

#include "base/go_table.h"
#include "symbolize/elf_image.h"

/* Whether the file has Go code, by its sections' names. */
bool go_names_is_go(Elf *elf);

/* False if the image has no such table. */
bool go_names_find_table(const struct elf_image *image, struct go_table *go);
