#include "writer/hold_file.h"

#include <limits.h>
#include <linux/futex.h>

#include "format/file_request.h"
#include "os/path.h"
#include "os/syscall.h"
#include "writer/shared_records.h"

#define PATIENCE_NS 250000000U

static bool shares_system_files(const struct file_request *shared)
{
	struct stat64 status;

	return path_status(FILE_REQUEST_SYSTEM, &status) &&
	       status.st_dev == shared->system_device && status.st_ino == shared->system_inode;
}

/* Sleeps while `request` is pending. Returns false, for every process, once time is up. */
static bool wait_for(struct file_request *shared, uint64_t request, uint64_t deadline_ns)
{
	const uint64_t now_ns = sys_clock_ns(CLOCK_MONOTONIC);
	/* The kernel's timespec for this call has two words, whatever time_t is. */
	const long left[2] = {0, (long)(deadline_ns - now_ns)};

	if (now_ns >= deadline_ns)
		STORE_RELEASE(shared->is_served, 0);
	else if (request != 0)
		SYS(futex, &shared->request, FUTEX_WAIT, (uint32_t)request, left);
	return LOAD_ACQUIRE(shared->is_served) != 0;
}

void hold_file(profile_ref module, const char *path)
{
	struct profile_header *header = record_store->header;
	const uint32_t offset = file_request_offset(header);
	struct file_request *shared = (void *)((char *)header + offset);

	if (module == 0 || path[0] != '/' || offset == 0 || offset >= PROFILE_WINDOW ||
	    !LOAD_ACQUIRE(shared->is_served))
		return;
	const uint32_t build = (uint32_t)module_build_hash(store_item(record_store, module));

	if (LOAD_ACQUIRE(shared->held[build % FILE_REQUEST_HELD_SLOTS]) == build ||
	    (path_is_system(path) && shares_system_files(shared)))
		return;
	const uint64_t request = (uint64_t)SYS(getpid) << 32 | module;
	const uint64_t deadline_ns = sys_clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;

	while (!COMPARE_AND_SWAP(shared->request, 0, request))
		if (!wait_for(shared, LOAD_ACQUIRE(shared->request), deadline_ns))
			return;
	SYS(futex, &shared->request, FUTEX_WAKE, INT_MAX);
	while (LOAD_ACQUIRE(shared->request) == request && wait_for(shared, request, deadline_ns))
		continue;
}
