/*
 * Reads memory at an address that a SPEC computed, which may be wrong. It never faults.
 *
 * The thread's own stack and the modules' read-only segments are read directly. For any other page
 * the kernel is asked. In a process with threads the kernel also does the copying, since another
 * thread could unmap the page between a check and a read. Hit path.
 */
#pragma once

#include "unwind/stack_memory.h"

/*
 * `single_threaded` is libc's flag of that meaning, or NULL if there is none. Call it before the
 * first read. Not for the hit path.
 */
void program_memory_prepare(const char *single_threaded);

bool program_memory_read(const struct stack_memory *stack, uintptr_t address, void *copy,
			 size_t size);

/*
 * Copies a string and its NUL into `capacity` bytes. Returns its length, which is `capacity - 1`
 * for one that is longer; or -1 if it runs into memory that cannot be read.
 */
ptrdiff_t program_memory_read_string(const struct stack_memory *stack, uintptr_t address,
				     char *copy, size_t capacity);
