/* Preloaded into a tool: empties run.tprof when the tool, having read it, seeks its end. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

off_t lseek(int fd, off_t offset, int whence)
{
	if (whence == SEEK_END && truncate("run.tprof", 0) != 0)
		abort();
	return syscall(SYS_lseek, fd, offset, whence);
}
