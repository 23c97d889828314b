#include "agent/process_hooks.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/child_programs.h"
#include "agent/snapshot_requests.h"
#include "agent/state.h"
#include "config/patch_set.h"
#include "heap/inherited.h"
#include "hit/arguments.h"
#include "hit/control.h"
#include "hit/failed_exec.h"
#include "hit/periodic.h"
#include "instrument/instrument.h"
#include "modules/loaded.h"
#include "os/syscall.h"
#include "os/vm.h"
#include "sampler/timer.h"
#include "session/session.h"
#include "session/toggle.h"
#include "thread/ignore.h"
#include "thread/thread_tls.h"
#include "writer/bus_error.h"
#include "writer/shared_records.h"

/* glibc exports only the second, and musl only the first. In the image both are NULL. */
#pragma weak pthread_atfork
extern int __register_atfork(void (*prepare)(void), void (*parent)(void),
			     void (*child)(void), /* NOLINT: glibc's name */
			     void *library) __attribute__((weak));

/*
 * The process that this memory belongs to. A child of vfork or posix_spawn finds another's id here,
 * and a child of a raw clone finds 0.
 */
static pid_t *owner;
static bool exit_is_hooked, has_run_destructors;
/* Under --no-children, the run and its one process. A forked child keeps them, and no agent. */
static const struct profile_id *childless_run;
static pid_t childless_pid;

static bool is_vfork_child(void)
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

/* A process that is still here after trying an exec has failed in it. */
static void mark_last_exec_failed(const struct agent_state *agent)
{
	if (this_thread()->exec_session != session.number || this_thread()->exec_record == 0)
		return;
	struct profile_exec *exec = store_item(&agent->store, this_thread()->exec_record);

	if (exec->pid == (uint32_t)SYS(getpid))
		STORE_RELEASE(exec->failed, 1);
	this_thread()->exec_record = 0;
}

/* A search of PATH tries many that are not there. */
static bool could_run(int directory, const char *path)
{
	const long result = SYS(faccessat, directory, path, X_OK);

	return result != -ENOENT && result != -ENOTDIR && result != -EACCES && result != -EFAULT;
}

static void record_exec(const struct exec_call *call)
{
	const struct agent_state *agent = agent_current();

	if (agent == NULL)
		return;
	const struct profile_exec exec = {.pid = (uint32_t)SYS(getpid), .ns = record_now_ns()};
	const char *const texts[] = {call->program, child_program_check(call, &agent->name), NULL};

	mark_last_exec_failed(agent);
	this_thread()->exec_session = session.number;
	this_thread()->exec_record = record_add(PROFILE_RECORD_EXEC, &exec, sizeof(exec), texts);
	if (is_vfork_child())
		return;
	timer_before_exec();
	hit_flush();
	process_mark(PROFILE_PROCESS_EXECED);
	failed_exec_watch(call->at_entry, this_thread()->exec_record);
}

static void before_exec(const struct registers *at_entry, size_t environment, const char *program)
{
	const struct exec_call call = {at_entry, environment, program};

	if (childless_run != NULL && childless_pid != (pid_t)SYS(getpid))
		child_program_exclude(&call, childless_run);
	else
		record_exec(&call);
	bus_error_restore_mask(&this_thread()->bus_mask);
}

static void before_exec_of_descriptor(const struct registers *at_entry, size_t environment, int fd)
{
	char link[32];
	char program[256];

	(void)snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	const long length = SYS(readlinkat, AT_FDCWD, link, program, sizeof(program) - 1);

	if (length > 0)
		program[length] = '\0';
	before_exec(at_entry, environment, length > 0 ? program : link);
}

static void on_execve(const struct registers *at_entry)
{
	const char *path = (const char *)hit_argument(at_entry, 1);

	if (could_run(AT_FDCWD, path))
		before_exec(at_entry, 3, path);
}

static void on_fexecve(const struct registers *at_entry)
{
	before_exec_of_descriptor(at_entry, 3, (int)hit_argument(at_entry, 1));
}

static void on_execveat(const struct registers *at_entry)
{
	const int directory = (int)hit_argument(at_entry, 1);
	const char *path = (const char *)hit_argument(at_entry, 2);

	if (could_run(directory, path))
		before_exec(at_entry, 4, path);
	else if (vm_is_readable((uintptr_t)path) && *path == '\0')
		before_exec_of_descriptor(at_entry, 4, directory);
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

/* New descriptors take the lowest free number, so a run of high ones means that many are open. */
static void note_if_many_descriptors(const struct options *options)
{
	/* The kernel finds the descriptor before it rejects `whence`, so nothing moves. */
	for (int fd = 100; fd < 103; fd++)
		if (SYS(lseek, fd, 0, -1) != -EINVAL)
			return;
	if (!shipped_set_is_taken(options, shipped_set_named(span_of("fds"))))
		record_note(
			PROFILE_NOTE_HINT,
			"a process ended with about a hundred descriptors open, or more; to find "
			"who opened them, add --patches=fds and report with --leaks");
}

/*
 * All that is done when the process exits. Other threads go on recording into the chunks that they
 * have, until the kernel ends them.
 */
static void before_exit(struct agent_state *agent, const struct registers *at_entry, bool may_trim)
{
	mark_last_exec_failed(agent);
	if (is_vfork_child())
		return;
	timer_stop();
	note_if_signal_was_taken(agent->options.signal);
	note_if_many_descriptors(&agent->options);
	hit_flush();
	snapshots_before_exit(at_entry);
	inherited_note_exit(has_run_destructors);
	process_mark(PROFILE_PROCESS_ENDED);
	if (may_trim && (agent->store.header->flags & PROFILE_LAUNCHED) == 0 &&
	    store_close(&agent->store))
		store_trim(&agent->store);
}

/* Every exit handler and destructor has run by now. */
static void on_exit_call(const struct registers *at_entry)
{
	struct agent_state *agent = agent_current();

	if (agent != NULL)
		before_exit(agent, at_entry, owner != NULL && *owner != 0);
}

/* Go exits by a system call of its own. This runs on its small system stack. */
static void on_go_exit(const struct registers *at_entry)
{
	(void)at_entry;
	if (agent_current() == NULL || is_vfork_child())
		return;
	hit_flush();
	process_mark(PROFILE_PROCESS_ENDED);
}

static void watch_go_exit(const struct module *program)
{
	if (WORD_BYTES != sizeof(uint64_t) || !program->is_go)
		return;
	hit_declare_light_hook(on_go_exit);
	/* A stripped program's own table of names has no suffix. */
	if (instrument_hook(program, "runtime.exit.abi0", on_go_exit) != 0)
		instrument_hook(program, "runtime.exit", on_go_exit);
}

/* The fallback where _exit could not be patched. Probes may still be hit after it. */
__attribute__((destructor)) static void on_unload(void)
{
	struct agent_state *agent = agent_current();

	has_run_destructors = true;
	if (agent == NULL || exit_is_hooked)
		return;
	thread_ignore_begin();
	before_exit(agent, NULL, agent->options.rule_count == 0);
	thread_ignore_end();
}

/* The parent's record is not this process's to end. */
static void leave_parents_run(struct agent_state *agent)
{
	thread_ignore_begin();
	STORE_RELEASE(record_store, NULL);
	agent_set_current(NULL);
	instrument_stop();
	hit_stop();
	bus_error_stop();
	store_deinit(&agent->store);
	thread_ignore_end();
}

void process_after_fork(void)
{
	record_after_fork();
	if (owner != NULL)
		*owner = (pid_t)SYS(getpid);
	if (childless_run == NULL)
		timer_after_fork();
	else if (agent_current() != NULL)
		leave_parents_run(agent_current());
}

void process_watch(void)
{
	static bool watching_forks;

	childless_run = agent_current()->options.no_children ? &agent_current()->name : NULL;
	childless_pid = (pid_t)SYS(getpid);
	if (owner == NULL)
		owner = vm_map_wiped_on_fork(sizeof(*owner));
	if (owner != NULL)
		*owner = (pid_t)SYS(getpid);
	if (!watching_forks && __register_atfork != NULL)
		watching_forks = __register_atfork(NULL, NULL, process_after_fork, NULL) == 0;
	else if (!watching_forks && pthread_atfork != NULL)
		watching_forks = pthread_atfork(NULL, NULL, process_after_fork) == 0;
	/* In glibc it is another name for _exit. musl's exit and _exit both call it. */
	exit_is_hooked = instrument_hook(NULL, "_Exit", on_exit_call) == 0;
	watch_go_exit(loaded_get(0));
	instrument_hook(NULL, "execve", on_execve);
	instrument_hook(NULL, "execveat", on_execveat);
	instrument_hook(NULL, "fexecve", on_fexecve);
}
