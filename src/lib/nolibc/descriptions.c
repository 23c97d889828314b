/* The texts of the errors that the library's system calls can give, and the signals' names. */
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/compiler.h"

HIDDEN const char *strerrordesc_np(int number)
{
	static const char *const texts[] = {
		[EPERM] = "Operation not permitted",
		[ENOENT] = "No such file or directory",
		[ESRCH] = "No such process",
		[EINTR] = "Interrupted system call",
		[EIO] = "Input/output error",
		[ENXIO] = "No such device or address",
		[ENOEXEC] = "Exec format error",
		[EBADF] = "Bad file descriptor",
		[EAGAIN] = "Resource temporarily unavailable",
		[ENOMEM] = "Cannot allocate memory",
		[EACCES] = "Permission denied",
		[EFAULT] = "Bad address",
		[EBUSY] = "Device or resource busy",
		[EEXIST] = "File exists",
		[EXDEV] = "Invalid cross-device link",
		[ENODEV] = "No such device",
		[ENOTDIR] = "Not a directory",
		[EISDIR] = "Is a directory",
		[EINVAL] = "Invalid argument",
		[ENFILE] = "Too many open files in system",
		[EMFILE] = "Too many open files",
		[ETXTBSY] = "Text file busy",
		[EFBIG] = "File too large",
		[ENOSPC] = "No space left on device",
		[ESPIPE] = "Illegal seek",
		[EROFS] = "Read-only file system",
		[ENAMETOOLONG] = "File name too long",
		[ENOLCK] = "No locks available",
		[ENOSYS] = "Function not implemented",
		[ELOOP] = "Too many levels of symbolic links",
		[EOVERFLOW] = "Value too large for defined data type",
		[EOPNOTSUPP] = "Operation not supported",
		[ENOTCONN] = "Transport endpoint is not connected",
		[ESTALE] = "Stale file handle",
		[EDQUOT] = "Disk quota exceeded",
	};

	return (size_t)number < COUNT_OF(texts) ? texts[number] : NULL;
}

#define NAMED(name) [SIG##name] = #name

HIDDEN const char *sigabbrev_np(int number)
{
	static const char names[][8] = {
		NAMED(HUP),  NAMED(INT),  NAMED(QUIT), NAMED(ILL),    NAMED(TRAP),   NAMED(ABRT),
		NAMED(BUS),  NAMED(FPE),  NAMED(KILL), NAMED(USR1),   NAMED(SEGV),   NAMED(USR2),
		NAMED(PIPE), NAMED(ALRM), NAMED(TERM), NAMED(STKFLT), NAMED(CHLD),   NAMED(CONT),
		NAMED(STOP), NAMED(TSTP), NAMED(TTIN), NAMED(TTOU),   NAMED(URG),    NAMED(XCPU),
		NAMED(XFSZ), NAMED(PROF), NAMED(POLL), NAMED(WINCH),  NAMED(VTALRM), NAMED(PWR),
		NAMED(SYS),
	};

	return number > 0 && (size_t)number < COUNT_OF(names) ? names[number] : NULL;
}
