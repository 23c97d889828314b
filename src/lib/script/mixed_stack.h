/*
 * Stacks for a language that says which native frame runs each of its own. Every native frame
 * stays, and the script's go just above the one that runs them, as in perf's stacks of Python.
 *
 * A hit finds its native stack as usual, and its script frames as a path in a private tree. The
 * pair gives the mixed stack; only a new pair takes a walk. Hit path.
 */
#pragma once

#include "stack/walker.h"

extern HIDDEN const struct stack_mixer mixed_stack_mixer;
