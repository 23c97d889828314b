/* Whether code that has already run may be patched. */
#pragma once

#include "base/compiler.h"

/* Whether the process has a thread besides the caller's. */
bool process_has_other_threads(void);

/* As process_has_other_threads, but waits a moment: a thread is still listed just after its join.
 */
bool process_keeps_other_threads(void);
