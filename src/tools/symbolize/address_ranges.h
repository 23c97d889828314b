/* From an address to the item whose range holds it: a unit, a function or a run of lines. */
#pragma once

#include "base/compiler.h"

#define NO_RANGE UINT32_MAX

/* A zeroed list is empty. */
struct address_ranges {
	struct item_range *ranges;
	size_t count;
	bool is_sorted;
};

/* Returns false, and adds nothing, for an empty range or one of code that the linker discarded. */
bool address_ranges_add(struct address_ranges *list, uint64_t start, uint64_t end, size_t item);

/* NO_RANGE if there is none. Of ranges with one start, the lowest item wins. */
uint32_t address_ranges_find(struct address_ranges *list, uint64_t address);

void address_ranges_deinit(struct address_ranges *list);
