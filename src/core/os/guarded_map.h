/*
 * A shared mapping of a file that may be emptied meanwhile, or lose its pages on a full
 * copy-on-write file system. Such a page becomes blank, private memory, and raises no SIGBUS.
 * For the tools: it takes over the signal.
 */
#pragma once

#include <stddef.h>
#include <sys/mman.h>

/* NULL on failure. The first 16 at a time are guarded. */
void *guarded_map(int fd, size_t size, int protection);
void guarded_unmap(void *start, size_t size);

/* For a thread that blocks all signals, and those that it starts. A sent SIGBUS stays pending. */
void guarded_map_unblock(void);
