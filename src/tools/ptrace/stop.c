#include "ptrace/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/syscall.h"
#include "ptrace/proc.h"
#include "ptrace/x86/short_transfer.h"
#include "ptrace/x86/transfer_calls.h"
#include "util/hash_map.h"
#include "util/xalloc.h"

#define STOP_TIMEOUT_NS ((uint64_t)5000000000)
#define FIRST_PATIENCE_NS 1000000
#define FIRST_PAUSE_US 10U
#define LONGEST_PAUSE_US 1000U

static bool fail_as_ended(struct error *err)
{
	fail(err, "there is no such process");
	errno = ESRCH;
	return false;
}

/* `or_else` is another way to get past Yama, if there is one. */
static bool fail_as_forbidden(pid_t tid, const char *or_else, struct error *err)
{
	const long tracer = proc_status_number(tid, "TracerPid");
	char scope[8] = "0";

	(void)sys_read_text("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof(scope));
	if (tracer > 0)
		fail(err, "process %ld is tracing it; end that first", tracer);
	else if (scope[0] == '3')
		fail(err,
		     "kernel.yama.ptrace_scope is 3, which forbids ptrace until the next "
		     "boot; reboot with a lower value%s",
		     or_else);
	else if (geteuid() == 0)
		fail(err, "ptrace is not permitted; in a container, add the capability SYS_PTRACE");
	else if (proc_status_number(tid, "Uid") != (long)geteuid())
		fail(err, "it belongs to another user; use sudo");
	else if (scope[0] != '0')
		fail(err, "kernel.yama.ptrace_scope is %c; use sudo%s", scope[0], or_else);
	else
		fail(err, "it has privileges, or is marked as not dumpable; use sudo");
	errno = EPERM;
	return false;
}

/* Opening it takes the same permission as ptrace. */
static int open_memory(pid_t tid)
{
	AUTO(memory_release) char *path = memory_format("/proc/%d/mem", tid);

	return open(path, O_RDWR | O_CLOEXEC);
}

bool ptrace_check_permission(pid_t pid, struct error *err)
{
	static const char or_else[] = ", or start it with trapprof";
	const pid_t tid = proc_living_thread(pid);

	if (tid == 0)
		return fail_as_ended(err);
	if (proc_status_number(tid, "Kthread") == 1) {
		errno = EPERM;
		return fail(err, "it is a kernel thread");
	}
	const int memory = open_memory(tid);

	if (memory < 0)
		return proc_is_alive(tid) ? fail_as_forbidden(tid, or_else, err)
					  : fail_as_ended(err);
	close(memory);
	return proc_status_number(tid, "TracerPid") <= 0 || fail_as_forbidden(tid, or_else, err);
}

/* Seizes and interrupts the threads that are not yet in the list. */
static bool seize_new_threads(struct stopped_process *process, struct error *err)
{
	AUTO(memory_release) char *directory = memory_format("/proc/%d/task", process->pid);
	AUTO(memory_release) pid_t *tids = NULL;
	AUTO(map_deinit) struct map known = {0};
	const size_t count = proc_list_ids(directory, &tids);

	for (size_t i = 0; i < process->thread_count; i++)
		(void)map_intern(&known, (uint64_t)process->threads[i].tid, 0, 0);
	for (size_t i = 0; i < count; i++) {
		if (map_intern(&known, (uint64_t)tids[i], 0, 1) == 0)
			continue;
		if (ptrace(PTRACE_SEIZE, tids[i], NULL, PTRACE_O_TRACESYSGOOD) == 0) {
			APPEND(process->threads, process->thread_count) = (struct tracee){
				.tid = tids[i],
				.control_buffer = transfer_note_control_buffer(tids[i]),
			};
			(void)ptrace(PTRACE_INTERRUPT, tids[i], NULL, NULL);
		} else if (errno != ESRCH && proc_is_alive(tids[i])) {
			return fail_as_forbidden(tids[i], "", err);
		}
	}
	return true;
}

/* Takes the thread's next event, if there is one. False if the thread has ended. */
static bool poll_thread(struct tracee *thread, bool may_be_zombie)
{
	int status = 0;
	const pid_t reported = waitpid(thread->tid, &status, __WALL | WNOHANG);

	/* The first thread's end is not reported while others live. */
	if (reported == 0)
		return !may_be_zombie || proc_is_alive(thread->tid);
	if (reported < 0 || !WIFSTOPPED(status))
		return false;
	if (status >> 16 != PTRACE_EVENT_STOP) {
		/* A signal came first. It is delivered, and the thread stops before the handler. */
		thread->was_signalled = true;
		(void)ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
		(void)ptrace(PTRACE_CONT, thread->tid, NULL, WSTOPSIG(status));
		return true;
	}
	thread->is_stopped = tracee_read_registers(thread);
	if (thread->is_stopped)
		tracee_hide_interruption(thread);
	return true;
}

/* Drops the threads that have ended. Returns one that is still running, or 0. */
static pid_t poll_threads(struct stopped_process *process, bool is_late)
{
	pid_t running = 0;
	size_t kept = 0;

	for (size_t i = 0; i < process->thread_count; i++) {
		struct tracee thread = process->threads[i];

		if (!thread.is_stopped &&
		    !poll_thread(&thread, is_late && thread.tid == process->pid))
			continue;
		running = thread.is_stopped ? running : thread.tid;
		process->threads[kept++] = thread;
	}
	process->thread_count = kept;
	return running;
}

/*
 * A thread in uninterruptible sleep may be waiting for one that we have stopped, as the caller of
 * clone does for CLONE_VFORK. It may also take long. So the others run on until it has stopped,
 * except those whose wait would then end early.
 */
static void release_stopped(struct stopped_process *process)
{
	size_t kept = 0;

	for (size_t i = 0; i < process->thread_count; i++) {
		const struct tracee thread = process->threads[i];

		if (!thread.is_stopped || short_transfer_is_pending(process, &thread) ||
		    ptrace(PTRACE_DETACH, thread.tid, NULL, 0) != 0)
			process->threads[kept++] = thread;
	}
	process->thread_count = kept;
}

/* `patience_ns` doubles at each release, for a process that always has a thread in the disk's
 * queue. */
static bool await_stops(struct stopped_process *process, uint64_t deadline, uint64_t *patience_ns,
			struct error *err)
{
	const uint64_t release_ns = sys_clock_ns(CLOCK_MONOTONIC) + *patience_ns;
	bool has_released = false;

	for (unsigned pause = FIRST_PAUSE_US;; pause = MIN_OF(2 * pause, LONGEST_PAUSE_US)) {
		const pid_t running = poll_threads(process, pause == LONGEST_PAUSE_US);

		if (running == 0)
			return true;
		if (sys_clock_ns(CLOCK_MONOTONIC) > deadline) {
			errno = ETIMEDOUT;
			return fail(err,
				    "its thread %d is in uninterruptible sleep; try again later",
				    running);
		}
		if (sys_clock_ns(CLOCK_MONOTONIC) > release_ns && proc_state(running) == 'D') {
			release_stopped(process);
			*patience_ns *= has_released ? 1 : 2;
			has_released = true;
		}
		(void)usleep(pause);
	}
}

static bool stop_threads(struct stopped_process *process, struct error *err)
{
	const uint64_t deadline = sys_clock_ns(CLOCK_MONOTONIC) + STOP_TIMEOUT_NS;
	uint64_t patience_ns = FIRST_PATIENCE_NS;
	struct error ignored;

	/* A thread may start another until it stops, so go on until a listing shows none. */
	for (;;) {
		const size_t before = process->thread_count;

		if (!seize_new_threads(process, err)) {
			(void)await_stops(process, deadline, &patience_ns, &ignored);
			errno = EPERM;
			return false;
		}
		if (process->thread_count == before &&
		    (before == 0 || proc_status_number(process->pid, "Threads") <=
					    (long)before + !proc_is_alive(process->pid)))
			return before > 0 || fail_as_ended(err);
		/* A listing can skip a thread while another ends, so the count is checked too. */
		if (process->thread_count == before && sys_clock_ns(CLOCK_MONOTONIC) > deadline)
			return fail_as_ended(err);
		if (!await_stops(process, deadline, &patience_ns, err))
			return false;
	}
}

static bool finish_init(struct stopped_process *process, struct error *err)
{
	process->word_bytes = tracee_word_bytes(&process->threads[0]);
	process->memory = open_memory(process->threads[0].tid);
	return process->memory >= 0 || fail(err, "cannot open its memory: %s", errno_text(errno));
}

bool stopped_process_init(struct stopped_process *process, pid_t pid, struct error *err)
{
	*process = (struct stopped_process){.pid = pid, .memory = -1};
	if (stop_threads(process, err) && finish_init(process, err))
		return true;
	const int cause = errno;

	stopped_process_deinit(process);
	errno = cause;
	return false;
}

bool stopped_process_adopt(struct stopped_process *process, pid_t pid, struct error *err)
{
	*process = (struct stopped_process){.pid = pid, .memory = -1};
	APPEND(process->threads, process->thread_count) =
		(struct tracee){.tid = pid, .is_stopped = true};
	return tracee_read_registers(process->threads) ? finish_init(process, err)
						       : fail_as_ended(err);
}

void stopped_process_deinit(struct stopped_process *process)
{
	if (process->threads == NULL)
		return;
	if (process->memory < 0 && process->thread_count > 0)
		process->memory = open_memory(process->threads[0].tid);
	for (size_t i = 0; i < process->thread_count; i++)
		if (process->threads[i].is_stopped)
			short_transfer_resume(process, &process->threads[i]);
	if (process->memory >= 0)
		close(process->memory);
	/* A thread that was killed meanwhile must be waited for, and the first one last. */
	for (size_t i = process->thread_count; i-- > 0;) {
		const struct tracee *thread = &process->threads[i];

		if (ptrace(PTRACE_DETACH, thread->tid, NULL, 0) != 0 && thread->is_stopped &&
		    proc_status_number(thread->tid, "PPid") != getpid())
			(void)waitpid(thread->tid, NULL,
				      __WALL | (thread->tid == process->pid ? WNOHANG : 0));
	}
	free(process->threads);
	*process = (struct stopped_process){.pid = process->pid, .memory = -1};
}
