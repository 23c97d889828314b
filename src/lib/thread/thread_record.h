/*
 * Which thread record a state's hits go to. Once many threads or processes have ended, new threads
 * share one record for each name. Hit path.
 */
#pragma once

#include "thread/thread_state.h"

/* For a state that a new thread has taken. `may_merge` if it is past the ended threads that are
 * kept. */
bool thread_record_begin(struct thread_state *thread, bool may_merge);

/*
 * Follows a change of the thread's name, and gives a merged thread that lives long a record of its
 * own. The state must be entered, and the hit must have found no counters yet.
 */
void thread_record_update(struct thread_state *thread, uint64_t now);

/* Makes the thread's next hit call thread_record_update. Any thread may call it. */
void thread_record_expect_name(struct thread_state *thread);

/* Copies the calling thread's name into its record, unless that is merged. */
void thread_read_name(struct thread_state *thread);
