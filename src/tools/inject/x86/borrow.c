#include "inject/x86/borrow.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "inject/x86/restore_stub.h"
#include "os/syscall.h"
#include "util/xalloc.h"

#define SYSTEM_CALL_STOP (SIGTRAP | 0x80)
#define GET_RSEQ_CONFIGURATION 0x420f
/* If one of these is blocked when it is raised, the kernel resets the program's handler. */
#define SYNCHRONOUS_SIGNALS                                                                        \
	(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |      \
	 SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))

static bool is_i386(const struct borrowed_thread *borrowed)
{
	return borrowed->process->word_bytes == sizeof(uint32_t);
}

static uint64_t find_padding(const struct stopped_process *process, const struct proc_maps *maps)
{
	static const struct padding_need need = {.size = RESTORE_STUB_BYTES,
						 .is_ours = restore_stub_is_one};

	return padding_find(process, maps, &need);
}

bool borrow_is_unfinished(const struct stopped_process *process, const struct proc_maps *maps)
{
	const uint64_t stub = find_padding(process, maps);

	for (size_t i = 0; stub != 0 && i < process->thread_count; i++)
		if (tracee_pc(&process->threads[i]) - stub < RESTORE_STUB_BYTES)
			return true;
	return false;
}

/* By preference one that waits, since it holds up nothing. io_uring's workers have no pc. */
static struct tracee *choose_thread(struct stopped_process *process)
{
	struct tracee *chosen = NULL;

	for (size_t i = process->thread_count; i-- > 0;) {
		struct tracee *thread = &process->threads[i];

		if (tracee_pc(thread) != 0 &&
		    (chosen == NULL || tracee_is_waiting(thread) || !tracee_is_waiting(chosen)))
			chosen = thread;
	}
	return chosen;
}

/*
 * The kernel aborts a restartable sequence that was interrupted, but only if it finds the pc still
 * inside. A borrowed thread's is elsewhere, so do it here.
 */
static void abort_restartable_sequence(const struct borrowed_thread *borrowed)
{
	struct {
		uint64_t area;
		uint32_t size, signature, flags, padding;
	} configuration = {0};
	struct {
		uint32_t version, flags;
		uint64_t start, length, abort;
	} sequence;
	uint64_t address = 0;

	if (ptrace(GET_RSEQ_CONFIGURATION, borrowed->thread->tid, sizeof(configuration),
		   &configuration) < 0 ||
	    !stopped_process_read(borrowed->process, configuration.area + 2 * sizeof(uint32_t),
				  &address, sizeof(address)) ||
	    !stopped_process_read(borrowed->process, address, &sequence, sizeof(sequence)))
		return;
	if (tracee_pc(borrowed->thread) - sequence.start < sequence.length)
		tracee_set_pc(borrowed->thread, sequence.abort);
}

/* A seccomp filter might keep the image from raising it, and the thread would then run free. */
static int choose_end_signal(const struct borrowed_thread *borrowed)
{
	static const int ignored_by_default[] = {SIGURG, SIGWINCH};
	const pid_t tid = borrowed->thread->tid;
	const uint64_t taken = proc_status_mask(tid, "SigCgt") | borrowed->mask;

	if (proc_status_number(tid, "Seccomp") > 0)
		return 0;
	for (size_t i = 0; i < COUNT_OF(ignored_by_default); i++)
		if (!(taken & SIGNAL_BIT(ignored_by_default[i])))
			return ignored_by_default[i];
	return 0;
}

static bool set_mask(const struct borrowed_thread *borrowed, uint64_t mask)
{
	return ptrace(PTRACE_SETSIGMASK, borrowed->thread->tid, sizeof(mask), &mask) == 0;
}

static uint64_t blocked_while_borrowed(const struct borrowed_thread *borrowed)
{
	return borrowed->mask | ~SYNCHRONOUS_SIGNALS;
}

/* Leaves the thread ready to make a system call from the stub's start. */
static struct tracee at_stub(const struct borrowed_thread *borrowed, uint64_t number)
{
	struct tracee changed = *borrowed->thread;

	changed.registers.rip = borrowed->stub;
	changed.registers.rax = number;
	changed.registers.orig_rax = UINT64_MAX;
	return changed;
}

bool borrow_begin(struct borrowed_thread *borrowed, struct stopped_process *process,
		  const struct proc_maps *maps, struct error *err)
{
	struct borrowed_thread fresh = {.process = process,
					.thread = choose_thread(process),
					.stub = find_padding(process, maps)};
	uint8_t stub[RESTORE_STUB_BYTES];

	*borrowed = (struct borrowed_thread){0};
	if (fresh.thread == NULL ||
	    ptrace(PTRACE_GETSIGMASK, fresh.thread->tid, sizeof(fresh.mask), &fresh.mask) != 0)
		return fail(err, "it is ending");
	if (fresh.stub == 0)
		return fail(err, "its code has no padding in which to make a system call");
	abort_restartable_sequence(&fresh);
	restore_stub_assemble(stub, fresh.stub, fresh.thread, fresh.mask);
	if (!stopped_process_write(process, fresh.stub, stub, sizeof(stub)))
		return fail(err, "its code cannot be written to: %s", errno_text(errno));
	fresh.vector_state = tracee_read_vector_state(fresh.thread, &fresh.vector_size);
	fresh.end_signal = choose_end_signal(&fresh);
	*borrowed = fresh;

	/* The registers first: from then on the stub would restore the mask. */
	const struct tracee ready =
		at_stub(borrowed, is_i386(borrowed) ? SYS_GETPID_I386 : SYS_getpid);

	return (tracee_write_registers(&ready) &&
		set_mask(borrowed, blocked_while_borrowed(borrowed))) ||
	       fail(err, "it is ending");
}

/* The status of the thread's next stop, or 0 if the process is dying. Leaves that to its parent. */
static int await_stop(const struct borrowed_thread *borrowed)
{
	const pid_t tid = borrowed->thread->tid;
	siginfo_t event = {0};
	int status = 0;

	/* The death of the first thread is not reported before the others have been waited for. */
	if (waitid(borrowed->process->thread_count > 1 ? P_ALL : P_PID, (id_t)tid, &event,
		   WEXITED | WSTOPPED | __WALL | WNOWAIT) != 0 ||
	    event.si_pid != tid || (event.si_code != CLD_TRAPPED && event.si_code != CLD_STOPPED))
		return 0;
	return waitpid(tid, &status, __WALL) == tid && WIFSTOPPED(status) ? status : 0;
}

/* The image's own handler deals with that. The profile is the only shared file that it touches. */
static bool is_lost_profile_page(pid_t tid, const siginfo_t *info)
{
	AUTO(proc_maps_deinit) struct proc_maps maps = {0};

	if (info->si_signo != SIGBUS || !(proc_status_mask(tid, "SigCgt") & SIGNAL_BIT(SIGBUS)) ||
	    !proc_maps_init(&maps, tid))
		return false;
	const struct proc_mapping *mapping = proc_maps_find(&maps, (uintptr_t)info->si_addr);

	return mapping != NULL && mapping->is_shared;
}

/* The signal to resume with, after a stop that was for one. Sets `has_failed` if it was a fault. */
static int pass_signal_on(struct borrowed_thread *borrowed, int number)
{
	struct tracee now = *borrowed->thread;
	siginfo_t info = {0};
	uint64_t mask = 0;

	(void)ptrace(PTRACE_GETSIGINFO, now.tid, NULL, &info);
	if (number == SIGSTOP || info.si_code <= SI_USER) {
		/* The kernel queues a signal again if it is blocked by now. */
		(void)ptrace(PTRACE_GETSIGMASK, now.tid, sizeof(mask), &mask);
		(void)set_mask(borrowed, mask | SIGNAL_BIT(number));
		return number;
	}
	if (is_lost_profile_page(now.tid, &info))
		return number;
	if (number == SIGSYS && tracee_read_registers(&now)) {
		now.registers.rax = (uint64_t)-ENOSYS;
		(void)tracee_write_registers(&now);
	} else {
		borrowed->has_failed = true;
	}
	return 0;
}

/* Runs the thread until the stub's system call has returned, and gives the registers there. */
static bool run_to_stub(struct borrowed_thread *borrowed, struct tracee *now,
			enum __ptrace_request how)
{
	bool has_entered = false;
	int signal = 0;

	borrowed->has_failed = borrowed->has_failed || !tracee_write_registers(now);
	while (!borrowed->has_failed) {
		const int status =
			ptrace(how, now->tid, NULL, signal) == 0 ? await_stop(borrowed) : 0;

		signal = 0;
		if (status == 0 || !tracee_read_registers(now)) {
			borrowed->has_failed = true;
		} else if (status >> 8 == borrowed->end_signal) {
			how = PTRACE_SYSCALL;
		} else if (WSTOPSIG(status) != SYSTEM_CALL_STOP) {
			signal = status >> 16 == 0 ? pass_signal_on(borrowed, WSTOPSIG(status)) : 0;
		} else if (tracee_pc(now) == borrowed->stub + SYSTEM_CALL_BYTES) {
			if (has_entered)
				return true;
			has_entered = true;
		}
	}
	return false;
}

int64_t borrow_system_call(struct borrowed_thread *borrowed, enum remote_call call,
			   const uint64_t arguments[6])
{
	/* On x86-64, and on i386. */
	static const uint16_t numbers[][2] = {
		[REMOTE_CLOSE] = {SYS_close, 6},
		[REMOTE_EXIT_GROUP] = {SYS_exit_group, 252},
		[REMOTE_MMAP] = {SYS_mmap, 192},
		[REMOTE_MUNMAP] = {SYS_munmap, 91},
		[REMOTE_OPENAT] = {SYS_openat, 295},
		[REMOTE_RECVMSG] = {SYS_recvmsg, 372},
		[REMOTE_SOCKETPAIR] = {SYS_socketpair, 360},
	};
	struct tracee now = at_stub(borrowed, numbers[call][is_i386(borrowed)]);
	struct user_regs_struct *r = &now.registers;

	tracee_set_arguments(&now, arguments);
	if (is_i386(borrowed) && call == REMOTE_MMAP)
		r->rbp /= PAGE_BYTES;
	if (!run_to_stub(borrowed, &now, PTRACE_SYSCALL))
		return -ESRCH;
	if (!is_i386(borrowed))
		return (int64_t)r->rax;
	return sys_failed((int32_t)r->rax) ? (int64_t)(int32_t)r->rax : (int64_t)(uint32_t)r->rax;
}

bool borrow_call(struct borrowed_thread *borrowed, uint64_t entry, uint64_t stack_top,
		 uint64_t unblocked)
{
	struct tracee now = at_stub(borrowed, 0);

	now.registers.rip = entry;
	now.registers.rsp = stack_top;
	*(is_i386(borrowed) ? &now.registers.rbx : &now.registers.rdi) = borrowed->stub;
	if (borrowed->end_signal != 0)
		unblocked |= SIGNAL_BIT(borrowed->end_signal);
	return set_mask(borrowed, blocked_while_borrowed(borrowed) & ~unblocked) &&
	       run_to_stub(borrowed, &now,
			   borrowed->end_signal != 0 ? PTRACE_CONT : PTRACE_SYSCALL);
}

void borrow_end(struct borrowed_thread *borrowed)
{
	static const uint8_t zeros[RESTORE_STUB_BYTES];
	struct tracee *thread = borrowed->thread;

	if (thread == NULL)
		return;
	/* The kernel restarts an interrupted system call on its way out of this kind of stop. */
	if (ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL) == 0 &&
	    ptrace(PTRACE_CONT, thread->tid, NULL, 0) == 0)
		(void)await_stop(borrowed);
	if (borrowed->has_failed && borrowed->vector_state != NULL)
		(void)tracee_write_vector_state(thread, borrowed->vector_state,
						borrowed->vector_size);
	if (set_mask(borrowed, borrowed->mask) && tracee_write_registers(thread))
		(void)stopped_process_write(borrowed->process, borrowed->stub, zeros,
					    sizeof(zeros));
	free(borrowed->vector_state);
	*borrowed = (struct borrowed_thread){0};
}
