/* Reads a module's ELF image where the loader has mapped it. Not for the hit path. */
#pragma once

#include "base/cursor.h"
#include "modules/module.h"

struct segment_table {
	const ElfW(Phdr) * segments;
	size_t count;
};

/*
 * These three fill in a zeroed module, but for its path and role. False if its headers cannot be
 * found. `of_program` is AT_PHDR's table if the map may be the executable's, and else empty.
 */
bool loaded_elf_describe(struct module *module, const struct link_map *map,
			 struct segment_table of_program);
bool loaded_elf_describe_at(struct module *module, uintptr_t header);
void loaded_elf_describe_segments(struct module *module, const ElfW(Phdr) * segments, size_t count,
				  uintptr_t bias);

/* The first entry with that tag in a dynamic section (which may be NULL), or NULL. */
const ElfW(Dyn) * loaded_elf_dynamic_entry(const ElfW(Dyn) * dynamic, long tag);

/* The run-time address that such an entry gives, or 0. */
uintptr_t loaded_elf_dynamic_address(const struct module *module, long tag);

/* The readable bytes from `address` to the end of its segment; failed if there are none. */
struct cursor loaded_elf_bytes_from(const struct module *module, uintptr_t address);

/* The contents of the note with that owner and type; failed if there is none. */
struct cursor elf_find_note(struct cursor notes, size_t alignment, const char *owner,
			    uint32_t type);

/* A segment's PROT_ flags. */
int elf_segment_protection(const ElfW(Phdr) * segment);

/* The first constructor that the loader will call after relocating it, or 0 if it has none. */
uintptr_t loaded_elf_first_initializer(const struct module *module);
