/* How a handler that is set with the raw system call returns. */
#pragma once

#include "base/compiler.h"

#ifdef __x86_64__
/* glibc's is private, and asking sigaction() for it could reach an interposer. */
HIDDEN void kernel_signal_return(void);
#define SIGNAL_RESTORER kernel_signal_return
#else
/* The kernel uses the vDSO's. */
#define SIGNAL_RESTORER NULL
#endif
