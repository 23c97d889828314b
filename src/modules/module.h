/* What is loaded. A module's struct outlives its unloading, so a pointer to it stays valid. */
#pragma once

#include "common/compiler.h"
#include "common/profile_format.h"

struct module {
	const char *path;
	uintptr_t bias;
	uintptr_t start, end;
	const uint8_t *eh_frame_hdr; /* NULL if it has none */
	/* The loaded segment that holds the unwind tables. */
	const uint8_t *tables_start, *tables_end;
	bool is_ours;
	profile_ref record; /* in the current profile; set by the code that attaches to it */
};

/* The loaded module that holds `address`, or NULL. Safe on the hit path, in any thread. */
const struct module *module_at(uintptr_t address);
