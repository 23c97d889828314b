#include "os/thread_count.h"

#include "os/proc_tasks.h"

#include "base/hit_path.h"

/* From glibc 2.32. It stays clear once a thread has been started. */
extern char __libc_single_threaded __attribute__((weak)); /* NOLINT: glibc's name for it */

bool process_has_other_threads(void)
{
	const size_t count = proc_tasks_count();

	if (count != 0)
		return count > 1;
	return &__libc_single_threaded != NULL && !__libc_single_threaded;
}
