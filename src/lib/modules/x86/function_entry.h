/* Tells functions from other code that has unwind rules or a symbol. Not for the hit path. */
#pragma once

#include "modules/eh_frame.h"

/* Whether the FDE starts as a called function does: with the return address on top of the stack. */
bool function_entry_is_called(const struct fde *fde);

/* Whether the FDE's code is a linker's or compiler's helper: a PLT, or i386's get_pc_thunk. */
bool function_entry_is_helper(const struct fde *fde);
