/* Where the kernel and the C libraries keep things on x86-64 and i386. */
#pragma once

#include "ptrace/stop.h"

/* What a signal frame says of the code that the signal interrupted. */
struct signal_context {
	size_t pc_offset; /* where the pc is stored, from the frame's start */
	uint64_t pc, sp, frame_pointer;
};

/* Whether the `size` bytes, which lie at `address` on a stack, start with a struct sigcontext. */
bool abi_read_signal_context(const uint8_t *bytes, size_t size, uint64_t address, size_t word_bytes,
			     struct signal_context *context);

/*
 * Finds how far from each thread's pointer its id is stored. False if a thread has no pointer yet,
 * or if the layout is unknown. `is_go` admits Go's own threads, and `may_lack_id` an old glibc's.
 */
bool abi_find_thread_id(const struct stopped_process *process, bool is_go, bool may_lack_id,
			int32_t *offset);

/* Whether the thread is at the end of the system call that set its thread pointer, or its id. */
bool abi_has_set_thread_pointer(const struct tracee *thread);
bool abi_has_set_tid_address(const struct tracee *thread);

/* The AUDIT_ARCH_ value that seccomp filters are given. */
uint32_t abi_audit_architecture(size_t word_bytes);

/* Whether a relocation is of the one type that the image has. */
bool abi_is_relative_relocation(uint64_t type);
