#include "os/syscall.h"

#include <fcntl.h>

#include "base/hit_path.h"

uint64_t sys_clock_ns(clockid_t clock)
{
	struct {
		long seconds, nanoseconds;
	} now = {0, 0};

	SYS(clock_gettime, clock, &now);
	return (uint64_t)(unsigned long)now.seconds * 1000000000U + (uint64_t)now.nanoseconds;
}

bool sys_read_text(const char *path, char *text, size_t capacity)
{
	const long fd = SYS(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);

	if (sys_failed(fd))
		return false;
	const long length = SYS(read, fd, text, capacity - 1);

	SYS(close, fd);
	if (sys_failed(length))
		return false;
	text[length] = '\0';
	return true;
}
