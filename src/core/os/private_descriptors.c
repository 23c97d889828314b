#include "os/private_descriptors.h"

#include <linux/close_range.h>
#include <sched.h>

#include "os/sigmask.h"
#include "os/thread_count.h"

#include "base/hit_path.h"

/* The caller sleeps until the thread ends, as for vfork. A debugger would take it for one. */
#define HELPER_FLAGS                                                                               \
	(CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | CLONE_VFORK |        \
	 CLONE_UNTRACED)

struct private_work {
	void (*work)(void *context);
	void *context;
	bool is_done;
};

struct text_request {
	const char *path;
	char *text;
	size_t capacity;
	bool is_read;
};

bool others_are_stopped;

static void run_work(void *opaque)
{
	struct private_work *job = opaque;

	job->work(job->context);
	job->is_done = true;
}

static void run_with_empty_table(void *job)
{
	if (SYS(close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) == 0)
		run_work(job);
}

bool with_private_descriptors(void (*work)(void *context), void *context)
{
	struct private_work job = {work, context, false};
	const uint64_t held = signals_hold();

	if (others_are_stopped || !process_has_other_threads())
		run_work(&job);
	else
		call_in_thread(&job, run_with_empty_table, HELPER_FLAGS | CLONE_FILES);
	/* Before Linux 5.9, a copy of the table must do. It keeps the program's files open. */
	if (!job.is_done)
		call_in_thread(&job, run_work, HELPER_FLAGS);
	signals_release(held);
	return job.is_done;
}

static void read_text(void *opaque)
{
	struct text_request *request = opaque;

	request->is_read = sys_read_text(request->path, request->text, request->capacity);
}

bool read_text_privately(const char *path, char *text, size_t capacity)
{
	struct text_request request = {path, text, capacity, false};

	return with_private_descriptors(read_text, &request) && request.is_read;
}
