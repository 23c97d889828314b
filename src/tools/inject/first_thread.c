#include "inject/first_thread.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "inject/x86/abi.h"
#include "os/syscall.h"
#include "ptrace/proc.h"
#include "util/xalloc.h"

#define SYSTEM_CALL_STOP (SIGTRAP | 0x80)
#define MAX_SYSTEM_CALL_STOPS 2000
/* From the return of set_tid_address to the store of its result. */
#define MAX_STEPS 64

bool first_thread_seize(pid_t child, struct error *err)
{
	return ptrace(PTRACE_SEIZE, child, NULL, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC) == 0 ||
	       fail(err,
		    "a static or Go program needs ptrace, which is refused: %s; run trapprof "
		    "outside a debugger, and with kernel.yama.ptrace_scope at most 1",
		    errno_text(errno));
}

/* The status of the child's next stop, or 0 if it has ended. Signals are passed on meanwhile. */
static int await_own_stop(pid_t child, enum __ptrace_request resume)
{
	for (;;) {
		siginfo_t event = {0};
		int status = 0;

		if (waitid(P_PID, (id_t)child, &event, WEXITED | WSTOPPED | WNOWAIT) != 0 ||
		    (event.si_code != CLD_TRAPPED && event.si_code != CLD_STOPPED) ||
		    waitpid(child, &status, 0) != child)
			return 0;
		if (status >> 16 == PTRACE_EVENT_EXEC || WSTOPSIG(status) == SYSTEM_CALL_STOP ||
		    (resume == PTRACE_SINGLESTEP && status >> 8 == SIGTRAP))
			return status;
		(void)ptrace(resume, child, NULL, status >> 16 == 0 ? WSTOPSIG(status) : 0);
	}
}

static bool advance(struct tracee *thread, enum __ptrace_request how)
{
	return ptrace(how, thread->tid, NULL, 0) == 0 && await_own_stop(thread->tid, how) != 0 &&
	       tracee_read_registers(thread);
}

/* A step raises SIGTRAP, and the kernel would unblock that, or stop ignoring it. */
static void step_until_id_is_stored(struct stopped_process *process)
{
	struct tracee *thread = &process->threads[0];
	const bool may_step = !(proc_status_mask(thread->tid, "SigIgn") & SIGNAL_BIT(SIGTRAP));
	uint64_t mask = 0;
	int32_t offset = 0;

	(void)ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof(mask), &mask);
	(void)ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(mask),
		     &(uint64_t){mask & ~SIGNAL_BIT(SIGTRAP)});
	for (int i = 0; i < MAX_STEPS && !abi_find_thread_id(process, false, false, &offset); i++)
		if (!advance(thread, may_step ? PTRACE_SINGLESTEP : PTRACE_SYSCALL) ||
		    (!may_step && !advance(thread, PTRACE_SYSCALL)))
			break;
	(void)ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(mask), &mask);
}

static bool has_go_thread_pointer(const struct stopped_process *process)
{
	uint64_t first_word = 1;

	return abi_has_set_thread_pointer(process->threads) &&
	       stopped_process_read(process, tracee_thread_pointer(process->threads), &first_word,
				    sizeof(first_word)) &&
	       first_word == 0;
}

/* False if the child has ended, or has got nowhere. */
static bool run_until_ready(struct stopped_process *process, bool has_loader)
{
	for (int i = 0; i < MAX_SYSTEM_CALL_STOPS && advance(process->threads, PTRACE_SYSCALL);
	     i++) {
		if (has_go_thread_pointer(process))
			return true;
		if (!has_loader && abi_has_set_tid_address(process->threads)) {
			step_until_id_is_stored(process);
			return true;
		}
	}
	return false;
}

bool first_thread_start(pid_t child, const struct inject_settings *settings, bool has_loader,
			struct error *err)
{
	AUTO(stopped_process_deinit) struct stopped_process process = {0};
	struct call_outcome outcome;

	if (await_own_stop(child, PTRACE_CONT) == 0)
		return true;
	if (!stopped_process_adopt(&process, child, err))
		return false;
	if (!run_until_ready(&process, has_loader))
		outcome = (struct call_outcome){proc_is_alive(child) ? IMAGE_FAILED : IMAGE_DONE,
						.err = {"it sets up no thread-local storage as "
							"glibc, musl or 64-bit Go do"}};
	else
		image_call_start(&process, settings, true, &outcome);
	*err = outcome.err;
	/* --list runs nothing. */
	if (outcome.status != IMAGE_DONE && settings->is_listing)
		(void)kill(child, SIGKILL);
	return outcome.status == IMAGE_DONE;
}
