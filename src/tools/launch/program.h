/* Finds the program as a shell would, and refuses one that cannot be profiled before it starts. */
#pragma once

#include <linux/limits.h>

#include "base/error.h"

struct program {
	char path[PATH_MAX]; /* holds a slash */
	unsigned word_bits;  /* of the program or its interpreter; 0 if the file cannot be read */
	bool needs_image;    /* it loads no library, so ours must be mapped: it is static, or Go */
	bool has_loader;
	bool is_musl;
};

/* Returns 0, or the launcher's exit status with a message in `err`. */
int program_find(struct program *program, const char *name, struct error *err);

/* The same for an exec that failed with the errno `cause`. */
int program_failure(const char *name, int cause, struct error *err);
