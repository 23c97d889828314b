#include "os/thread_count.h"

#include "os/file_status.h"

#include "base/hit_path.h"

/* From glibc 2.32. It stays clear once a thread has been started. */
extern char __libc_single_threaded __attribute__((weak)); /* NOLINT: glibc's name for it */

size_t process_thread_count(void)
{
	struct stat64 status = {0};

	/* The directory has two links of its own, and one for each thread. */
	return path_status("/proc/self/task", &status) && status.st_nlink > 2 ? status.st_nlink - 2
									      : 0;
}

bool process_has_other_threads(void)
{
	const size_t count = process_thread_count();

	if (count != 0)
		return count > 1;
	return &__libc_single_threaded != NULL && !__libc_single_threaded;
}
