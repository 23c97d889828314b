/* Maps stubs, and protects and writes code. Uses raw system calls only. */
#pragma once

#include "arch/cpu.h"
#include "patch/code.h"

/* Writable pages within a 32-bit displacement of all of `module`, or NULL. */
uint8_t *text_map_near(struct extent module, size_t size);

/* Sets the protection of the pages that hold `span`. */
bool text_protect(struct extent span, int protection);

static inline struct extent text_pages_of(struct extent span)
{
	return (struct extent){ROUND_DOWN(span.start, PAGE_BYTES), ROUND_UP(span.end, PAGE_BYTES)};
}

/*
 * Every change to the program's code goes through here. The pages must be writable. It calls
 * nothing, so it is safe on the hit path. x86 needs no flush of the instruction cache.
 */
static inline void text_write(uintptr_t address, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((volatile uint8_t *)address)[i] = bytes[i];
}
