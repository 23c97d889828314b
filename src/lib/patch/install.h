/*
 * Writes planned patches. It calls no libc function, since libc may be half patched. Not thread-
 * safe: hold the instrument lock. Not for the hit path.
 */
#pragma once

#include "patch/patch.h"

/* Builds the stubs and patches the code. A patch that fails is dropped, with a refusal. */
void install_plan(struct plan *plan);
