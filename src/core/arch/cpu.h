/*
 * All that portable code may ask of the processor. A port supplies the same names in a folder
 * beside x86/. Safe on the hit path.
 */
#pragma once

#include "arch/x86/primitives.h"
#include "arch/x86/registers.h"

/* The system call instruction. Use SYS of os/syscall.h, unless the number varies. */
long sys_call6(long number, long a, long b, long c, long d, long e, long f);

/* Calls work(context) on this stack, in a thread cloned with `flags`, which has CLONE_VFORK. */
HIDDEN void call_in_thread(void *context, void (*work)(void *context), unsigned long flags);

/* Calls work(context) on the stack that ends at `top`. */
HIDDEN void call_on_stack(void *context, void (*work)(void *context), char *top);
