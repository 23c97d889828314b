/*
 * System calls without libc, whose functions may be probed and which sets errno.
 * Failure is a negative errno. Safe on the hit path.
 */
#pragma once

#include <sys/syscall.h>
#include <time.h>

#include "base/compiler.h"

/* In the kernel's signal masks. */
#define SIGNAL_BIT(number) ((uint64_t)1 << ((number)-1))

long sys_call6(long number, long a, long b, long c, long d, long e, long f);

/* SYS(getpid), SYS(close, fd), ...: missing arguments are zero. */
#define SYS(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(name, a, b, c, d, e, f, ...)                                                    \
	sys_call6(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline bool sys_failed(long result)
{
	return (unsigned long)result > -4096UL;
}

/* As mmap, but NULL on failure. */
void *sys_mmap(void *address, size_t size, int protection, int flags, int fd, uint64_t offset);

/* Zeroed private memory that costs nothing until it is touched, or NULL. */
void *sys_map(size_t size);

/* As sys_map, with huge pages if it is large: for memory that is used throughout, or in order. */
void *sys_map_dense(size_t size);

/*
 * As sys_map, but starting somewhere within a page. The first lines of all pages compete for one
 * set of the CPU's cache, and a hit reads the heads of more structs than a set holds.
 */
void *sys_map_staggered(size_t size);

/* Zeroes a whole private mapping, and gives its pages back if the kernel lets it. */
void sys_zero(void *memory, size_t size);

/* As sys_map; a forked child finds it zeroed again. Callers share pages, so never unmap it. */
void *sys_map_wiped_on_fork(size_t size);

void sys_unmap(void *address, size_t size);

/* Whether the word at `address` can be read without a fault. */
bool sys_readable(uintptr_t address);

uint64_t sys_clock_ns(clockid_t clock);

/* Reads the start of a small file such as /proc/self/statm, and ends it with a NUL. */
bool sys_read_text(const char *path, char *text, size_t capacity);
