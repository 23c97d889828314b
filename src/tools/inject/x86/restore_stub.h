/* The machine code that returns a borrowed thread to the program if its tracer has died. */
#pragma once

#include "ptrace/padding.h"
#include "ptrace/x86/restart.h"
#include "ptrace/x86/tracee.h"

#define RESTORE_STUB_BYTES PADDING_LAST_BYTES
#define SYS_GETPID_I386 20

/*
 * The stub for `address`. It makes the system call that the registers ask for, sets the signal
 * mask, loads the registers that a call may change, and jumps to the thread's pc. It changes no
 * flag.
 */
void restore_stub_assemble(uint8_t stub[RESTORE_STUB_BYTES], uint64_t address,
			   const struct tracee *thread, uint64_t mask);

bool restore_stub_is_one(const uint8_t bytes[RESTORE_STUB_BYTES]);
