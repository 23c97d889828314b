/* One ELF file, read through libelf. Its bytes are not trusted. */
#pragma once

#include "base/cursor.h"
#include "format/profile_format.h"

#include <gelf.h>

/* A zeroed image is closed. It keeps no descriptor. */
struct elf_image {
	Elf *elf;
	char *path; /* NULL if it is in no file */
	uint64_t size, modified_ns;
	void **buffers; /* what has been decompressed */
	size_t buffer_count;
	const char *problem; /* NULL, or why a section could not be read */
};

/* False unless `path` is a regular ELF file. */
bool image_open(struct elf_image *image, const char *path);

/* Opens the vDSO of this process. */
bool image_open_vdso(struct elf_image *image);

/* Opens the small symbol file that Fedora and RHEL keep, xz-compressed, in .gnu_debugdata. */
bool image_open_mini_debug(struct elf_image *image, struct elf_image *outer);

void image_deinit(struct elf_image *image);

struct build_id {
	const uint8_t *bytes;
	size_t size; /* 0 if there is none */
};

struct build_id_text {
	char text[2 * PROFILE_BUILD_ID_BYTES + 1];
};

/* Cut to the PROFILE_BUILD_ID_BYTES that a profile keeps. */
struct build_id image_build_id(const struct elf_image *image);
bool image_has_build_id(const struct elf_image *image, struct build_id id);
struct build_id_text build_id_text(struct build_id id);

static inline struct build_id module_build_id(const struct profile_module *record)
{
	return (struct build_id){record->build_id, record->build_id_size};
}

/* Whether it is the recorded file: by build id, or else by size and, unless it is a copy, time. */
bool image_is_build(const struct elf_image *image, const struct profile_module *record,
		    bool is_copy);

/* The first section of that type, or NULL. */
Elf_Scn *image_section_of_type(const struct elf_image *image, uint32_t type, GElf_Shdr *header);

/*
 * The contents of the last section of that name, or of its .zdebug form, decompressed. They last as
 * long as the image. Empty if there is none, or if it cannot be read, which sets `problem`.
 */
struct cursor image_section(struct elf_image *image, const char *name);

enum debug_sections {
	DEBUG_NONE,
	DEBUG_PLAIN,
	DEBUG_COMPRESSED,
};

/* Whether it has DWARF. What image_section has decompressed may count as plain. */
enum debug_sections image_debug_sections(const struct elf_image *image);

/* Whether it has a .symtab, of its own or in .gnu_debugdata. */
bool image_has_full_symbols(const struct elf_image *image);

/* Finds the start of the function around `address` by its unwind information. */
bool image_unwind_start(const struct elf_image *image, uint64_t address, uint64_t *start);
