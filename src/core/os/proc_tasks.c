#include "os/proc_tasks.h"

#include <dirent.h>
#include <fcntl.h>

#include "os/private_descriptors.h"
#include "os/syscall.h"
#include "os/vm.h"

#include "base/hit_path.h"

#define TASKS "/proc/self/task/"

static int parse_tid(const char *name)
{
	int tid = 0;

	for (; *name >= '0' && *name <= '9'; name++)
		tid = tid * 10 + (*name - '0');
	return tid;
}

struct task_visit {
	void (*visit)(int tid);
	int caller;
	bool is_whole;
};

static void visit_tasks(void *context)
{
	struct task_visit *job = context;
	const long fd = SYS(openat, AT_FDCWD, TASKS, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	const int self = (int)SYS(gettid);
	struct dirent64 buffer[2] = {0};
	long size = 0;

	if (sys_failed(fd))
		return;
	while ((size = SYS(getdents64, fd, buffer, sizeof(buffer))) > 0) {
		for (long at = 0; at < size;) {
			const struct dirent64 *entry = (struct dirent64 *)((char *)buffer + at);
			const int tid = parse_tid(entry->d_name);

			if (tid != 0 && (tid != self || self == job->caller))
				job->visit(tid);
			at += entry->d_reclen;
		}
	}
	SYS(close, fd);
	job->is_whole = size == 0;
}

bool proc_tasks_visit(void (*visit)(int tid))
{
	struct task_visit job = {visit, (int)SYS(gettid), false};

	return with_private_descriptors(visit_tasks, &job) && job.is_whole;
}

static char *append(char *to, const char *text)
{
	while ((*to = *text++) != '\0')
		to++;
	return to;
}

static void status_path(char *path, int tid)
{
	char digits[12] = {0};
	char *first = digits + sizeof(digits) - 1;

	for (; tid > 0; tid /= 10)
		*--first = (char)('0' + tid % 10);
	append(append(append(path, TASKS), first), "/status");
}

static const char *text_after(const char *text, const char *label)
{
	for (; *text != '\0'; text++) {
		size_t same = 0;

		while (label[same] != '\0' && text[same] == label[same])
			same++;
		if (label[same] == '\0')
			return text + same;
	}
	return text;
}

static uint64_t mask_after(const char *text, const char *label)
{
	uint64_t mask = 0;

	for (const char *at = text_after(text, label); *at >= '0'; at++)
		mask = mask << 4 | (uint64_t)(*at <= '9' ? *at - '0' : *at - 'a' + 10);
	return mask;
}

struct task_signals proc_tasks_signals(int tid)
{
	/* The list of groups comes first and can be long, and the caller's stack may be small. */
	const size_t capacity = 16 * PAGE_BYTES;
	char *status = vm_map(capacity);
	char path[sizeof(TASKS) + 24];
	struct task_signals signals = {0, 0};

	status_path(path, tid);
	if (status != NULL && read_text_privately(path, status, capacity)) {
		signals.pending = mask_after(status, "\nSigPnd:\t");
		signals.blocked = mask_after(status, "\nSigBlk:\t");
	}
	vm_unmap(status, capacity);
	return signals;
}
