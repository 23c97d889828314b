#include "ptrace/stopped_process.h"

#include <unistd.h>

bool stopped_process_read(const struct stopped_process *process, uint64_t address, void *bytes,
			  size_t size)
{
	return pread(process->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool stopped_process_write(const struct stopped_process *process, uint64_t address,
			   const void *bytes, size_t size)
{
	return pwrite(process->memory, bytes, size, (off_t)address) == (ssize_t)size;
}
