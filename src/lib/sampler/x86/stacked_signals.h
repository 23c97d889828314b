/*
 * When several signals are pending, the kernel stacks their frames before any handler runs. The
 * last one's context is then the first instruction of another handler, which has used no time yet.
 * Safe on the hit path.
 */
#pragma once

#include <ucontext.h>

/* The context of the code that really ran, beneath such frames. Only its registers are valid. */
ucontext_t *context_beneath_handlers(ucontext_t *context);
