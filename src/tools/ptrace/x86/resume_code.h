/* Where a process has the code of os/x86/resume_transfer.h. */
#pragma once

#include "ptrace/stopped_process.h"

/*
 * Our library's copy, if the process has one of this release. Otherwise one is written into the
 * padding of its code, and stays there, since a call may wait in it for ever. 0 if there is no
 * room.
 */
uint64_t resume_code_provide(const struct stopped_process *process, const struct tracee *thread);

/* Whether the thread is at the end of one of that code's system calls, in any copy. */
bool resume_code_has_called(const struct tracee *thread);
