/*
 * libc's wrappers of system calls, for the code that the library shares with the tools. None is a
 * cancellation point. They use the forms with 64-bit offsets, which take the same structs as the
 * kernel.
 */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/sigmask.h"
#include "os/syscall.h"

__asm__(".hidden _exit");

static long with_errno(long result)
{
	if (!sys_failed(result))
		return result;
	errno = (int)-result;
	return -1;
}

HIDDEN int open64(const char *path, int flags, ...)
{
	va_list arguments;

	va_start(arguments, flags);
	const mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;

	va_end(arguments);
	return (int)with_errno(SYS(openat, AT_FDCWD, path, flags | O_LARGEFILE, mode));
}

HIDDEN int close(int fd)
{
	return (int)with_errno(SYS(close, fd));
}

/* A 64-bit kernel takes the offset whole, and ignores the upper half that follows. */
HIDDEN ssize_t pread64(int fd, void *bytes, size_t size, off64_t offset)
{
	return with_errno(SYS(pread64, fd, bytes, size, offset, (uint64_t)offset >> 32));
}

HIDDEN ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
	return with_errno(SYS(pwrite64, fd, bytes, size, offset, (uint64_t)offset >> 32));
}

HIDDEN int ftruncate64(int fd, off64_t size)
{
#ifdef SYS_ftruncate64
	return (int)with_errno(SYS(ftruncate64, fd, size, (uint64_t)size >> 32));
#else
	return (int)with_errno(SYS(ftruncate, fd, size));
#endif
}

static int status_at(int directory, const char *path, struct stat64 *status, int flags)
{
#ifdef SYS_fstatat64
	return (int)with_errno(SYS(fstatat64, directory, path, status, flags));
#else
	return (int)with_errno(SYS(newfstatat, directory, path, status, flags));
#endif
}

HIDDEN int fstat64(int fd, struct stat64 *status)
{
	return status_at(fd, "", status, AT_EMPTY_PATH);
}

HIDDEN int stat64(const char *path, struct stat64 *status)
{
	return status_at(AT_FDCWD, path, status, 0);
}

HIDDEN int lstat64(const char *path, struct stat64 *status)
{
	return status_at(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

HIDDEN int fchmod(int fd, mode_t mode)
{
	return (int)with_errno(SYS(fchmod, fd, mode));
}

HIDDEN int flock(int fd, int operation)
{
	return (int)with_errno(SYS(flock, fd, operation));
}

HIDDEN int link(const char *from, const char *to)
{
	return (int)with_errno(SYS(linkat, AT_FDCWD, from, AT_FDCWD, to, 0));
}

HIDDEN int rename(const char *from, const char *to)
{
	return (int)with_errno(SYS(renameat, AT_FDCWD, from, AT_FDCWD, to));
}

HIDDEN int unlink(const char *path)
{
	return (int)with_errno(SYS(unlinkat, AT_FDCWD, path, 0));
}

HIDDEN void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
#ifdef SYS_mmap2
	return (void *)with_errno(SYS(mmap2, address, size, protection, flags, fd, offset >> 12));
#else
	return (void *)with_errno(SYS(mmap, address, size, protection, flags, fd, offset));
#endif
}

HIDDEN int munmap(void *address, size_t size)
{
	return (int)with_errno(SYS(munmap, address, size));
}

HIDDEN int getrlimit64(__rlimit_resource_t resource, struct rlimit64 *limit)
{
	return (int)with_errno(SYS(prlimit64, 0, resource, NULL, limit));
}

HIDDEN pid_t getpid(void)
{
	return (pid_t)SYS(getpid);
}

void _exit(int status)
{
	for (;;)
		SYS(exit_group, status);
}

/* An action that was read with this function keeps the restorer that the program's libc gave it. */
HIDDEN int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	struct kernel_action given = {0};
	struct kernel_action former = {0};

	if (action != NULL) {
		given = action_for(action->sa_sigaction, 0);
		given.flags = (given.flags & KERNEL_SA_RESTORER) | (unsigned)action->sa_flags;
		given.mask = *(const signal_mask *)&action->sa_mask;
		if ((unsigned)action->sa_flags & KERNEL_SA_RESTORER)
			given.restorer = action->sa_restorer;
	}
	if (with_errno(kernel_sigaction(number, action != NULL ? &given : NULL, &former)) != 0)
		return -1;
	if (old != NULL) {
		*old = (struct sigaction){.sa_sigaction = former.handler.with_info,
					  .sa_flags = (int)former.flags,
					  .sa_restorer = former.restorer};
		*(signal_mask *)&old->sa_mask = former.mask;
	}
	return 0;
}
