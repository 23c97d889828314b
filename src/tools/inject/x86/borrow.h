/*
 * Borrows one stopped thread, to make system calls and to call the image.
 *
 * Each of those ends in a short stub, written over the padding of the vDSO, that restores the
 * thread's signal mask and registers. Normally the tracer takes the thread over before that. If the
 * tracer is killed, the thread runs through the stub and is as it was. It never uses its own stack.
 */
#pragma once

#include "ptrace/proc.h"
#include "ptrace/stop.h"

struct borrowed_thread {
	const struct stopped_process *process;
	struct tracee *thread; /* its `registers` stay those to restore; NULL if none is borrowed */
	uint64_t mask;
	uint64_t stub;
	/*
	 * A signal that the program ignores, or 0. The image raises it when a call is nearly over,
	 * so that its system calls until then need not stop it. Without a tracer it is discarded.
	 */
	int end_signal;
	bool has_failed; /* it has died or faulted; every later call fails */
	void *vector_state;
	size_t vector_size;
};

enum remote_call {
	REMOTE_CLOSE,
	REMOTE_EXIT_GROUP,
	REMOTE_MMAP, /* with an offset in bytes */
	REMOTE_MUNMAP,
	REMOTE_OPENAT,
	REMOTE_RECVMSG,
	REMOTE_SOCKETPAIR,
};

/* Whether a thread is still in a stub that a killed tracer has left. Let it run on first. */
bool borrow_is_unfinished(const struct stopped_process *process, const struct proc_maps *maps);

bool borrow_begin(struct borrowed_thread *borrowed, struct stopped_process *process,
		  const struct proc_maps *maps, struct error *err);

/* Restores the thread and the padding. Harmless on a zeroed struct, and to repeat. */
void borrow_end(struct borrowed_thread *borrowed);

/* Returns the result, or a negative errno. Missing arguments are zero. The call must not sleep. */
#define REMOTE(borrowed, call, ...)                                                                \
	borrow_system_call(borrowed, call, (const uint64_t[6]){__VA_ARGS__})
int64_t borrow_system_call(struct borrowed_thread *borrowed, enum remote_call call,
			   const uint64_t arguments[6]);

/* Runs image_control.entry, with those signals open. False if the thread dies or faults. */
bool borrow_call(struct borrowed_thread *borrowed, uint64_t entry, uint64_t stack_top,
		 uint64_t unblocked);
