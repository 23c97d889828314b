/* One ELF file, through libelf, and the search for a module's files. Nothing uses the network. */
#pragma once

#include "reader/profile.h"

#include <gelf.h>

/* A zeroed image is closed. */
struct elf_image {
	Elf *elf;
	int fd; /* -1 unless libdw will need it */
};

enum image_outcome {
	IMAGE_FOUND,
	IMAGE_MISSING,
	IMAGE_CHANGED,
};

/* Opens the file that was loaded, if it is still the same. `sysroot` may be NULL. */
enum image_outcome image_open_module(struct elf_image *image, const struct loaded_file *module,
				     const char *sysroot);

/* Opens the module's separate debug file, by build id or by `main`'s link. `main` may be closed. */
bool image_open_debug(struct elf_image *image, const struct loaded_file *module,
		      const struct elf_image *main, const char *sysroot);

void image_deinit(struct elf_image *image);

enum debug_sections {
	DEBUG_NONE,
	DEBUG_PLAIN,
	DEBUG_COMPRESSED,
};

enum debug_sections image_debug_sections(const struct elf_image *image);

/* Finds the start of the function around `address` by its unwind information. */
bool image_unwind_start(const struct elf_image *image, uint64_t address, uint64_t *start);
