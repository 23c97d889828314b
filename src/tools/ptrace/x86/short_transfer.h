/* The tracer's half of os/x86/resume_transfer.h. */
#pragma once

#include "ptrace/stopped_process.h"

/* Whether the thread's call would return early if it were let go as it is. */
bool short_transfer_is_pending(const struct stopped_process *process, const struct tracee *thread);

/* If the stop cut the thread's transfer short, has it go on in the code of resume_code.h. */
void short_transfer_resume(const struct stopped_process *process, struct tracee *thread);
