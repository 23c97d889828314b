/*
 * jemalloc's own records point to live blocks: an extent's to its first block, and a thread's cache
 * to those that it has handed out. After an attach they lie among the program's older memory, which
 * is searched for pointers, so they would keep lost blocks alive. They are known by their layout,
 * since jemalloc may be built into a stripped program.
 */
#pragma once

#include "scan/process_image.h"

/* Sorted. `tls_bytes` is the size of a thread's static TLS. */
struct memory_range *jemalloc_metadata_find(struct process_image *image, uint64_t tls_bytes,
					    size_t *count);
