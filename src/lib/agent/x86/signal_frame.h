/* The layout of the frame that the kernel pushes for a handler with SA_SIGINFO. */
#pragma once

/* Of the ucontext_t and the siginfo_t, from the stack pointer that the handler returns with. */
#ifdef __x86_64__
#define CONTEXT_OFFSET 0
#define INFO_OFFSET 304
#else
#define CONTEXT_OFFSET 140
#define INFO_OFFSET 12
#endif
