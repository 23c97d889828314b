/*
 * For a runtime that schedules threads of its own on native ones. Each of them records with its own
 * state, as a native thread does. Hit path.
 */
#pragma once

#include "thread/thread_state.h"

/* The next hit starts a new thread record, as if this native thread had ended and another begun. */
void user_thread_start_anew(void);

/* An id that no native thread has. */
uint32_t user_thread_new_id(void);

/* The calling native thread runs that one from now on. `parked` is its state, or at first NULL. */
void user_thread_resume(uint32_t id, struct thread_state *parked);

/* It goes back to its own state. Returns the other, or NULL, for user_thread_resume. */
struct thread_state *user_thread_suspend(void);

/* Lets a new thread reuse a parked state. */
void user_thread_end(struct thread_state *parked);

/* Names the record of a parked or running state. */
void user_thread_name(struct thread_state *thread, const char *name);
