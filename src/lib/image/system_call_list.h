/* The system calls of the image, as rows of struct image_system_call. A test keeps it complete. */
#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>

#define ESSENTIAL(name)                                                                            \
	{                                                                                          \
#name, SYS_##name, true, true, 0                                                   \
	}
#define AT_START(name)                                                                             \
	{                                                                                          \
#name, SYS_##name, true, false, 0                                                  \
	}
#define OPTIONAL(name)                                                                             \
	{                                                                                          \
#name, SYS_##name, false, false, 0                                                 \
	}
#define WRITABLE(name)                                                                             \
	{                                                                                          \
#name, SYS_##name, true, true, PROT_READ | PROT_WRITE                              \
	}
#define EXECUTABLE(name)                                                                           \
	{                                                                                          \
#name, SYS_##name, true, false, PROT_READ | PROT_EXEC                              \
	}

/* clang-format off */
#ifdef SYS_mmap2
#define WORD_SIZE_CALLS \
	WRITABLE(mmap2), EXECUTABLE(mmap2), \
	AT_START(fstatat64), OPTIONAL(ftruncate64), OPTIONAL(stat64), OPTIONAL(fstatfs64)
#else
#define WORD_SIZE_CALLS \
	WRITABLE(mmap), EXECUTABLE(mmap), \
	AT_START(newfstatat), OPTIONAL(ftruncate), OPTIONAL(stat)
#endif

/* The first two are the launcher's, which passes descriptors with them. */
#define IMAGE_SYSTEM_CALLS \
	AT_START(socketpair), AT_START(recvmsg), WORD_SIZE_CALLS, \
	EXECUTABLE(mprotect), ESSENTIAL(clock_gettime), AT_START(close), \
	ESSENTIAL(getpid), ESSENTIAL(gettid), AT_START(madvise), ESSENTIAL(munmap), \
	AT_START(pread64), ESSENTIAL(rt_sigprocmask), \
	OPTIONAL(access), OPTIONAL(faccessat), OPTIONAL(flock), OPTIONAL(getdents64), \
	OPTIONAL(getppid), OPTIONAL(lseek), OPTIONAL(mremap), OPTIONAL(nanosleep), \
	OPTIONAL(openat), OPTIONAL(prctl), OPTIONAL(prlimit64), OPTIONAL(pwrite64), \
	OPTIONAL(read), OPTIONAL(readlink), OPTIONAL(readlinkat), OPTIONAL(rt_sigaction), \
	OPTIONAL(sched_yield), OPTIONAL(tgkill), OPTIONAL(timer_create), OPTIONAL(timer_delete), \
	OPTIONAL(timer_settime), OPTIONAL(tkill), OPTIONAL(clone), OPTIONAL(close_range), \
	OPTIONAL(exit), OPTIONAL(fstatfs), OPTIONAL(futex), OPTIONAL(getcwd), OPTIONAL(munlock), \
	OPTIONAL(process_vm_readv), OPTIONAL(shmat), OPTIONAL(shmctl), OPTIONAL(shmdt), \
	OPTIONAL(shmget), OPTIONAL(getrusage), OPTIONAL(kill), OPTIONAL(rt_sigqueueinfo), \
	OPTIONAL(rt_tgsigqueueinfo), OPTIONAL(sigaltstack), OPTIONAL(brk), OPTIONAL(statx), \
	OPTIONAL(poll)
/* clang-format on */
