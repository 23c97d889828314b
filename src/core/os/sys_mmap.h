/* The mmap system call. Use os/vm.h instead, which also enters the mapping in the ledger. */
#pragma once

#include "os/syscall.h"

static inline long sys_mmap(void *address, size_t size, int protection, int flags, int fd,
			    uint64_t offset)
{
#ifndef SYS_mmap2
	return SYS(mmap, address, size, protection, flags, fd, offset);
#else
	return SYS(mmap2, address, size, protection, flags, fd, offset / PAGE_BYTES);
#endif
}
