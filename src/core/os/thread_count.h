/* Whether code that has already run may be patched. */
#pragma once

#include "base/compiler.h"

/* As attach_has_other_threads, but waits a moment: a thread is still listed just after its join. */
bool threads_keep_running(void);
