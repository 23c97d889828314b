/* The registers of a thread that is stopped under ptrace, in an x86-64 or an i386 process. */
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include "base/compiler.h"

#define CALL_ARGUMENTS 6

struct control_buffer {
	uint64_t address, size;
};

struct tracee {
	pid_t tid;
	bool is_stopped;
	bool was_signalled; /* just before the stop, so it may be at the start of a handler */
	struct control_buffer control_buffer; /* of the recvmsg that it waited in */
	/* An array of 64-bit words, in both kinds of process. */
	struct user_regs_struct registers;
};

bool tracee_read_registers(struct tracee *tracee);
bool tracee_write_registers(const struct tracee *tracee);

/* 8 or 4. */
size_t tracee_word_bytes(const struct tracee *tracee);

uint64_t tracee_pc(const struct tracee *tracee);
uint64_t tracee_sp(const struct tracee *tracee);
uint64_t tracee_frame_pointer(const struct tracee *tracee);
void tracee_set_pc(struct tracee *tracee, uint64_t pc);

/* The registers in which a system call takes its arguments. */
void tracee_get_arguments(const struct tracee *tracee, uint64_t arguments[CALL_ARGUMENTS]);
void tracee_set_arguments(struct tracee *tracee, const uint64_t arguments[CALL_ARGUMENTS]);

/* The base of its thread-local storage, or 0 if it has none yet. */
uint64_t tracee_thread_pointer(const struct tracee *tracee);

/* The start and the end of the stack, if the thread is on one that Go's runtime has made. */
bool tracee_goroutine_stack(const struct tracee *tracee, uint64_t bounds[2]);

/* Whether the stop interrupted a system call that will be restarted. */
bool tracee_is_waiting(const struct tracee *tracee);

/*
 * A stop makes epoll_wait, sigtimedwait and a few others fail with EINTR. This has the kernel
 * restart the call instead, unless a signal handler runs first. Its timeout starts again.
 */
void tracee_hide_interruption(struct tracee *tracee);

/* The x87, SSE and AVX registers in the format of XSAVE, to be freed; or NULL. */
void *tracee_read_vector_state(const struct tracee *tracee, size_t *size);
bool tracee_write_vector_state(const struct tracee *tracee, void *state, size_t size);
