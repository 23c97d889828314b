#include "agent/process_hooks.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/lifecycle.h"
#include "hit/arguments.h"
#include "hit/periodic.h"
#include "instrument/instrument.h"
#include "os/syscall.h"
#include "os/vm.h"
#include "sampler/timer.h"
#include "session/toggle.h"
#include "thread/ignore.h"
#include "writer/shared_records.h"

/* pthread_atfork needs it, and the library is linked without the start files that define it. */
void *__dso_handle = &__dso_handle;

/*
 * The process that this memory belongs to. A child of vfork or posix_spawn finds another's id here,
 * and a child of a raw clone finds 0.
 */
static pid_t *owner;
static bool exit_is_hooked;

/* The last exec that was tried on this thread's stack, which a vfork child borrows. */
static THREAD_LOCAL struct {
	const struct run *run;
	profile_ref record;
} last_exec;

static bool is_borrowed(void)
{
	return owner != NULL && *owner != 0 && *owner != (pid_t)SYS(getpid);
}

void process_mark(enum profile_process_state state)
{
	const profile_ref ref = record_process();

	if (ref == 0)
		return;
	struct profile_process *process = store_item(record_store, ref);

	process->end_ns = record_now_ns();
	STORE_RELEASE(process->state, state);
}

void process_trim(const struct store *store)
{
	uint64_t size = 0;
	const long fd = store_reopen(store, &size);

	if (sys_failed(fd))
		return;
	profile_trim((int)fd);
	SYS(close, fd);
}

/* A process that is still here after trying an exec has failed in it. */
static void settle_last_exec(const struct run *run)
{
	if (last_exec.run != run || last_exec.record == 0)
		return;
	struct profile_exec *exec = store_item(&run->store, last_exec.record);

	if (exec->pid == (uint32_t)SYS(getpid))
		STORE_RELEASE(exec->failed, 1);
	last_exec.record = 0;
}

/* A search of PATH tries many that are not there. */
static bool could_run(int directory, const char *path)
{
	const long result = SYS(faccessat, directory, path, X_OK);

	return result != -ENOENT && result != -ENOTDIR && result != -EACCES && result != -EFAULT;
}

static void before_exec(const char *program)
{
	const struct run *run = run_current();

	if (run == NULL)
		return;
	const struct profile_exec exec = {.pid = (uint32_t)SYS(getpid), .ns = record_now_ns()};
	const char *const texts[] = {program, NULL};

	settle_last_exec(run);
	last_exec.run = run;
	last_exec.record = record_add(PROFILE_RECORD_EXEC, &exec, sizeof(exec), texts);
	if (is_borrowed())
		return;
	timer_before_exec();
	hit_flush();
	process_mark(PROFILE_PROCESS_EXECED);
}

static void before_exec_of_descriptor(int fd)
{
	char link[32];
	char program[256];

	(void)snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	const long length = SYS(readlinkat, AT_FDCWD, link, program, sizeof(program) - 1);

	if (length > 0)
		program[length] = '\0';
	before_exec(length > 0 ? program : link);
}

static void on_execve(const struct registers *at_entry)
{
	const char *path = (const char *)hit_argument(at_entry, 1);

	if (could_run(AT_FDCWD, path))
		before_exec(path);
}

static void on_fexecve(const struct registers *at_entry)
{
	before_exec_of_descriptor((int)hit_argument(at_entry, 1));
}

static void on_execveat(const struct registers *at_entry)
{
	const int directory = (int)hit_argument(at_entry, 1);
	const char *path = (const char *)hit_argument(at_entry, 2);

	if (could_run(directory, path))
		before_exec(path);
	else if (vm_is_readable((uintptr_t)path) && *path == '\0')
		before_exec_of_descriptor(directory);
}

static void note_if_signal_was_taken(int number)
{
	struct sigaction action;

	if (number != 0 && sigaction(number, NULL, &action) == 0 &&
	    action.sa_handler != toggle_on_signal)
		record_note(PROFILE_NOTE_WARNING,
			    "the program set its own action for the signal of "
			    "--signal: choose one that it does not use");
}

/* Other threads go on recording into the chunks that they have, until the kernel ends them. */
static void end(struct run *run, bool may_trim)
{
	settle_last_exec(run);
	if (is_borrowed())
		return;
	timer_stop();
	note_if_signal_was_taken(run->options.signal);
	hit_flush();
	process_mark(PROFILE_PROCESS_ENDED);
	if (may_trim && (run->store.header->flags & PROFILE_LAUNCHED) == 0 &&
	    store_close(&run->store))
		process_trim(&run->store);
}

/* Every exit handler and destructor has run by now. */
static void on_exit_call(const struct registers *at_entry)
{
	struct run *run = run_current();

	(void)at_entry;
	if (run != NULL)
		end(run, owner != NULL && *owner != 0);
}

/* The next best moment, where _exit could not be patched. Probes may still be hit after it. */
__attribute__((destructor)) static void on_unload(void)
{
	struct run *run = run_current();

	if (run == NULL || exit_is_hooked)
		return;
	thread_ignore_begin();
	end(run, run->options.rule_count == 0);
	thread_ignore_end();
}

static void after_fork(void)
{
	if (owner != NULL)
		*owner = (pid_t)SYS(getpid);
	timer_after_fork();
}

void process_watch(void)
{
	static bool watching_forks;

	if (owner == NULL)
		owner = vm_map_wiped_on_fork(sizeof(*owner));
	if (owner != NULL)
		*owner = (pid_t)SYS(getpid);
	if (!watching_forks)
		watching_forks = pthread_atfork(NULL, NULL, after_fork) == 0;
	exit_is_hooked = attach_hook(NULL, "_exit", on_exit_call) == 0;
	attach_hook(NULL, "execve", on_execve);
	attach_hook(NULL, "execveat", on_execveat);
	attach_hook(NULL, "fexecve", on_fexecve);
}
