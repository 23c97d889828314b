/*
 * The SIGTRAP guard. A breakpoint reached with SIGTRAP blocked, or with another handler set, kills
 * the process. The guard diverts libc's signal system calls so that SIGTRAP stays deliverable and
 * ours, while the program reads back the mask and the handler that it set, and gets its own traps.
 *
 * That the program blocked SIGTRAP is kept in the kernel's mask as SIGSTKFLT's bit. Our own raw
 * system calls bypass the guard: they must never block SIGTRAP, also not in an `sa_mask`.
 *
 * Callers take turns. Not for the hit path.
 */
#pragma once

#include "probe/batch.h"

/*
 * Call it before arming any breakpoint; it does its work once. `libc` describes the C library: its
 * requests are not used. Returns REFUSE_NOTHING, or why there must be no breakpoints.
 * It may come before, between or after the planning and arming of probes in libc.
 */
enum refusal guard_install(const struct probe_batch *libc, bool threads_running);

/*
 * Call it for a further copy of libc (dlmopen) before that runs, guard or no guard. If that copy
 * cannot be guarded, it acts and answers as the next function does; else it returns false.
 */
bool guard_add_libc(const struct probe_batch *libc);

/*
 * Call it for each module that makes signal system calls by itself (Go: it has a Go build id note
 * or a .go.buildinfo section) before that runs. From then on guard_install refuses. Breakpoints
 * that are armed already are taken out, and it returns true if there were any: their counts stop.
 */
bool guard_note_raw_signal_calls(void);
