/* The ways from a stub or a thunk into C, and what they call. Hit path. */
#pragma once

#include "hit/action.h"

/* For `probe.entry`. All but the wrappers preserve every register and flag. */
HIDDEN void hit_entry_pass(void);
HIDDEN void hit_entry_general(void);
#ifdef __x86_64__
/* These three stand in for a function with HIT_PLAIN_CALLS and one action. */
HIDDEN void hit_entry_alloc(void);
HIDDEN void hit_entry_realloc(void);
HIDDEN void hit_entry_free(void);

uintptr_t wrapper_alloc(uintptr_t a, uintptr_t b, uintptr_t c, const struct target *target);
uintptr_t wrapper_realloc(uintptr_t a, uintptr_t b, uintptr_t c, const struct target *target);
uintptr_t wrapper_free(uintptr_t a, uintptr_t b, uintptr_t c, const struct target *target);
#endif

/* What thunks call. */
HIDDEN void hit_entry_return(void);

/* Behaves as a function that does nothing, with `probe` armed on it. */
HIDDEN void hit_call_through(const struct probe *probe);
HIDDEN void hit_do_nothing(void);

/* Returns whether it put a thunk in place of the return address. `pc` need not be set. */
bool dispatch_enter(struct registers *at_entry, const struct target *target);
void dispatch_trap(struct probe *probe, ucontext_t *context);

/* `slot` is where the function's return address was. */
void dispatch_return(const uintptr_t *slot, uintptr_t bp, uintptr_t returned);
