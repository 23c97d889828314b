/*
 * A hit runs with the direction flag as the program had it, since reading it takes time. So string
 * instructions, and calls of other people's code, go between these two. Hit path.
 */
#pragma once

#include "base/compiler.h"

/* Returns whether it was set. */
ALWAYS_INLINE bool direction_clear(void)
{
	static const char byte;
	uintptr_t moved = (uintptr_t)&byte;

	/* pushf would write into the red zone, and make the unwind rules wrong. */
	__asm__ volatile("scasb; cld" : "+D"(moved) : : "cc", "memory");
	return moved < (uintptr_t)&byte;
}

ALWAYS_INLINE void direction_restore(bool was_set)
{
	if (UNLIKELY(was_set))
		__asm__ volatile("std" : : : "memory");
}
