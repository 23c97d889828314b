/* What the start of a program's file says of how the kernel will run it. Not for the hit path. */
#pragma once

#include "base/compiler.h"

struct program_header {
	unsigned word_bits; /* 0 for another processor's */
	bool is_static;
	bool changes_ids; /* so that the loader ignores LD_PRELOAD */
};

/* For a script, its interpreter's. A file that cannot be read is taken to be like this program. */
struct program_header program_header_read(const char *path);
