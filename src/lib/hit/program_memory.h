/*
 * Reads memory at an address that a SPEC computed, which may be wrong. It never faults.
 *
 * The thread's own stack and the modules' read-only segments are read directly; while mprotect is
 * watched, so are their other segments and, without threads, the heap below the program break. For
 * any other page the kernel is asked.
 * In a process with threads the kernel also does the copying, since another
 * thread could unmap the page between a check and a read. Hit path.
 */
#pragma once

#include "unwind/stack_memory.h"

/*
 * `single_threaded` is libc's flag of that meaning, or NULL if there is none. Call it before the
 * first read. Not for the hit path.
 */
void program_memory_prepare(const char *single_threaded);

/* Call it once mprotect is hooked, before the program has run. `current_break` is libc's. */
void program_memory_trust(const uintptr_t *current_break);

/* For the hook: these bytes are about to become unreadable. */
void program_memory_distrust(uintptr_t start, size_t size);

bool program_memory_read(const struct stack_memory *stack, uintptr_t address, void *copy,
			 size_t size);

/*
 * Copies a string and its NUL into `capacity` bytes. Returns its length, which is `capacity - 1`
 * for one that is longer; or -1 if it runs into memory that cannot be read.
 */
ptrdiff_t program_memory_read_string(const struct stack_memory *stack, uintptr_t address,
				     char *copy, size_t capacity);

/* The same length with no limit, and no copy. */
ptrdiff_t program_memory_string_length(const struct stack_memory *stack, uintptr_t address);
