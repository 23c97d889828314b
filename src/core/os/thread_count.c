#include "os/thread_count.h"

#include "os/path.h"

/* From glibc 2.32. It stays clear once a thread has been started. */
extern char __libc_single_threaded __attribute__((weak)); /* NOLINT: glibc's name for it */

bool process_has_other_threads(void)
{
	struct stat64 status;

	/* The directory has two links of its own, and one for each thread. */
	if (path_status("/proc/self/task", &status) && status.st_nlink > 2)
		return status.st_nlink > 3;
	return &__libc_single_threaded != NULL && !__libc_single_threaded;
}
