/*
 * Stacks for a language that gives its frames as one list. They take the place of the native frames
 * from the innermost call of the interpreter's loop upwards. Hit path.
 */
#pragma once

#include "script/script_state.h"

extern HIDDEN const struct stack_mixer script_stack_mixer;

/* The node of the script's stack without its `skipped` innermost frames, in `depth` frames. */
node_id script_node(struct thread_state *thread, size_t skipped, size_t depth);
