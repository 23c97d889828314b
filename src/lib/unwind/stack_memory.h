/*
 * Which memory a stack walk may read. A thread's own stack stays mapped while the thread runs, so
 * the kernel is asked about each page of it once. Fibers' and signal stacks may be unmapped at any
 * time, so it is asked again in every walk. Hit path.
 */
#pragma once

#include "arch/cpu.h"
#include "base/compiler.h"

struct stack_memory {
	uintptr_t low, high; /* the part of the thread's own stack known to be mapped */
	uintptr_t floor;     /* its own stack does not reach below this */
};

/* Call it once, before the first stack_memory_init. Not for the hit path. */
void stack_memory_note_process(uintptr_t top_of_main_stack);

/* For the calling thread. */
void stack_memory_init(struct stack_memory *memory);

bool stack_memory_grow_to(struct stack_memory *memory, uintptr_t address);

ALWAYS_INLINE bool stack_memory_known(const struct stack_memory *memory, uintptr_t address)
{
	return address - memory->low < memory->high - memory->low;
}

/* Whether `sp`, which is or was a stack pointer, lies in the thread's own stack. */
ALWAYS_INLINE bool stack_memory_is_own(struct stack_memory *memory, uintptr_t sp)
{
	return LIKELY(stack_memory_known(memory, sp)) || stack_memory_grow_to(memory, sp);
}

/* The memory from a stack pointer upwards that one walk has found readable. */
struct stack_span {
	uintptr_t start, end;
	bool is_own;
};

/* The word at `sp` must be readable. */
ALWAYS_INLINE struct stack_span stack_span_at(struct stack_memory *memory, uintptr_t sp)
{
	if (LIKELY(stack_memory_is_own(memory, sp)))
		return (struct stack_span){sp, memory->high, true};
	return (struct stack_span){sp, ROUND_UP(sp + WORD_BYTES, PAGE_BYTES), false};
}

/* The new end of a foreign stack's span that covers `wanted`, or 0 if the stack ends before it. */
uintptr_t stack_span_longer_end(uintptr_t end, uintptr_t wanted);

/* Whether all the memory from the span's start up to `end` can be read. */
ALWAYS_INLINE bool stack_span_reaches(struct stack_span *span, uintptr_t end)
{
	if (LIKELY(end <= span->end))
		return true;
	const uintptr_t longer = span->is_own ? 0 : stack_span_longer_end(span->end, end);

	span->end = MAX_OF(span->end, longer);
	return longer != 0;
}

/* Reads a word anywhere, if that is safe. `checked_page` starts as 0 for each walk. */
bool stack_memory_read(const struct stack_memory *memory, uintptr_t *checked_page,
		       uintptr_t address, uintptr_t *value);
