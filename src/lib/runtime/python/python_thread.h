/* Finds the calling thread's PyThreadState, with or without the GIL, in a handler too. Hit path. */
#pragma once

#include "base/compiler.h"

/* Call it whenever the interpreter starts or ends: it makes its pthread key anew each time. */
void python_thread_reset(bool is_running_on_glibc);

/* 0 in a thread that Python does not know. */
uintptr_t python_thread_state(void);
