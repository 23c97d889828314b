/* Lists the blocks of a shadow that may lie in another process. Its bytes are not trusted. */
#pragma once

#include "format/shadow_layout.h"

struct shadow_listing {
	/* Copies from the shadow's process; false if that cannot be done. */
	bool (*read)(void *context, uint64_t address, void *to, size_t size);
	void (*visit)(void *context, uint64_t address, struct block block);
	void *context;
	/* The listing fails rather than read more, since damaged pointers may form a circle. */
	uint64_t bytes_allowed;
};

/* `shadow` is the address of a struct shadow. Blocks come in no order. False if a read failed. */
bool shadow_list(struct shadow_listing *listing, uint64_t shadow);
