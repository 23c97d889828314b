/* What a function's machine code reveals. Ask before the function is patched. */
#pragma once

#include "modules/module.h"

/*
 * Whether the function seems to load its own return address, as __builtin_return_address(0) does.
 * That finds a stripped program's copy of the unwinder. It matches bytes, and errs towards yes.
 */
bool code_reads_return_address(const struct module *module, uintptr_t function);

/*
 * Whether the function reaches code that its compiler could not see. -fipa-ra then had to assume
 * that it changes every caller-saved register, so its callers keep nothing in those.
 */
bool code_calls_unknown_code(const struct module *module, uintptr_t function);
