/* The image as a file, and the loader that maps it into another process. */
#pragma once

#include <gelf.h>

#include "format/image_control.h"
#include "inject/x86/borrow.h"

struct image_file {
	Elf *elf; /* NULL if it is not open */
	int fd;
	const uint8_t *bytes;
	size_t size;
	uint64_t span; /* of its segments in memory */
	uint64_t control_offset;
	struct image_control control; /* as it is linked */
};

bool image_file_init(struct image_file *image, const char *path, struct error *err);
void image_file_deinit(struct image_file *image);

/* Maps and relocates it, and sets `base` to where it starts. */
bool image_file_map(const struct image_file *image, struct borrowed_thread *borrowed,
		    uint64_t *base, struct error *err);

/* Whether the image that starts at `base` is of this build. */
bool image_file_is_at(const struct image_file *image, const struct stopped_process *process,
		      uint64_t base);
