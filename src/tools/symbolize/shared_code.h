/*
 * A linker or a compiler may give functions with equal code one address. Each then gets the others'
 * calls, and stacks name only one of them.
 */
#pragma once

#include "symbolize/findings.h"

/* Adds a PROFILE_NOTE_SHARED_CODE for each such group that was hit or is on a stack, and a warning.
 */
void shared_code_find(struct findings *findings);
