/* How the tools add to a profile. */
#pragma once

#include "format/profile_file.h"

/* Adds a chunk whose items are `size` bytes at `items`. The profile may still have writers. */
bool profile_file_append(const struct profile_file *file, enum profile_chunk_type type,
			 const void *items, size_t size, struct error *err);

/* Extends the file past its cursor, for writers that cannot reopen it after chroot or setuid. */
void profile_file_grow(const struct profile_file *file);
