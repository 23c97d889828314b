/* Ruby 3.1 to 4.0, through its public C API. Nothing is linked: the API is found by symbol. */
#pragma once

#include "runtime/language.h"

extern HIDDEN const struct runtime ruby_runtime;

/*
 * Starts and ends the hooks of the current session, in a Ruby thread that holds the interpreter's
 * lock. Before a script starts and after it ends, that happens by itself.
 */
void ruby_begin_recording(void);
void ruby_end_recording(void);
