/*
 * Memory straight from the kernel. Every mapping that the library makes goes through here.
 * Safe on the hit path.
 */
#pragma once

#include "arch/cpu.h"

/* As mmap, but NULL on failure. */
void *vm_mmap(void *address, size_t size, int protection, int flags, int fd, uint64_t offset);

/* Zeroed private memory that costs nothing until it is touched, or NULL. */
void *vm_map(size_t size);

/* As vm_map, with huge pages if it is large: for memory that is used throughout, or in order. */
void *vm_map_dense(size_t size);

/*
 * As vm_map, but starting somewhere within a page. The first lines of all pages compete for one
 * set of the CPU's cache, and a hit reads the heads of more structs than a set holds.
 */
void *vm_map_staggered(size_t size);

/* Zeroes a whole private mapping, and gives its pages back if the kernel lets it. */
void vm_zero(void *memory, size_t size);

/* As vm_map; a forked child finds it zeroed again. Callers share pages, so never unmap it. */
void *vm_map_wiped_on_fork(size_t size);

/* The same for whole pages that are private and anonymous already, as those of .bss are. */
bool vm_wipe_on_fork(void *memory, size_t size);

void vm_unmap(void *address, size_t size);

/* Whether the word at `address` can be read without a fault. */
bool vm_is_readable(uintptr_t address);

/* The process's resident memory, or 0 if /proc does not tell. */
uint64_t vm_resident_bytes(void);
