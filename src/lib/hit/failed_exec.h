/*
 * A process is marked as replaced before it calls exec, since afterwards it cannot be. If the call
 * returns, the mark is taken back. Hit path.
 */
#pragma once

#include "arch/cpu.h"
#include "format/profile_format.h"

/* For a hook at the entry of an exec function, outside a vfork child. `exec` is its record. */
void failed_exec_watch(const struct registers *at_entry, profile_ref exec);

/* For a return that no pending call explains. True if it was that of the exec. */
bool failed_exec_returned(const uintptr_t *return_slot);
