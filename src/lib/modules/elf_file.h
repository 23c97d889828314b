/* An ELF file of this word size, mapped for reading. Its bytes are not trusted. */
#pragma once

#include "base/cursor.h"
#include "modules/module.h"

struct elf_file {
	const uint8_t *bytes; /* NULL when none is mapped */
	size_t size;
	const ElfW(Shdr) * sections;
	size_t section_count;
	size_t names_section;
};

/* Keeps no descriptor. Returns 0 or a negative errno, which is -ENOEXEC for any other file. */
int elf_file_init(struct elf_file *file, const char *path);
int elf_file_init_from(struct elf_file *file, int fd);
void elf_file_deinit(struct elf_file *file);

/* These return NULL if there is no such section. */
const ElfW(Shdr) * elf_file_section(const struct elf_file *file, size_t index);
const ElfW(Shdr) * elf_file_section_of_type(const struct elf_file *file, uint32_t type);
const ElfW(Shdr) * elf_file_section_named(const struct elf_file *file, const char *name);

/* Failed if `section` is NULL, or if its bytes are not in the file as they are. */
struct cursor elf_file_contents(const struct elf_file *file, const ElfW(Shdr) * section);

bool elf_file_has_build_id_of(const struct elf_file *file, const struct module *module);

/* Whether this is the file that `module` was loaded from, and no later build of it. */
bool elf_file_is_image_of(const struct elf_file *file, const struct module *module);
