/*
 * System calls without libc, whose functions may be probed and which sets errno.
 * Failure is a negative errno. Safe on the hit path.
 */
#pragma once

#include <sys/syscall.h>
#include <time.h>

#include "arch/cpu.h"

/* In the kernel's signal masks. */
#define SIGNAL_BIT(number) ((uint64_t)1 << ((number)-1))

/* SYS(getpid), SYS(close, fd), ...: missing arguments are zero. */
#define SYS(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(name, a, b, c, d, e, f, ...)                                                    \
	sys_call6(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline bool sys_failed(long result)
{
	return (unsigned long)result > -4096UL;
}

uint64_t sys_clock_ns(clockid_t clock);

/* Reads the start of a small file such as /proc/self/statm, and ends it with a NUL. */
bool sys_read_text(const char *path, char *text, size_t capacity);
