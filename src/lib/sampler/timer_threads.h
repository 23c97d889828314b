/* The sampled threads and their timers. Callers hold the process's lock. Hit path. */
#pragma once

#include "format/profile_format.h"
#include "sampler/timer_plan.h"

#define TIMER_MAX_THREADS 32768
#define TIMER_NONE (-1)
/* A signal may be this late for no other reason than the kernel's tick. */
#define TIMER_LATE_NS 20000000U

struct thread_timer {
	int id;
	bool is_slowed;
	uint64_t sampled_until; /* on the timer's clock */
};

struct sampled_thread {
	int tid; /* 0: a free slot */
	/* Its timers stay until it is gone, so that its destructors are sampled. */
	bool ending;
	struct thread_timer timers[TIMER_KINDS];
	void *signal_stack; /* it goes to the slot's next thread */
};

/* Zeroed in a forked child, which has no timers. */
struct process_timers {
	bool locked;
	bool running;
	bool noted_refusal;
	int search_id;
	profile_u64 samples;
	/* On the process's CPU clock: all before this was sampled, or is counted as lost. */
	profile_u64 cpu_accounted_ns;
	uint32_t sample_cost_ns; /* a moving average */
	size_t thread_count, slots_used;
	struct sampled_thread threads[TIMER_MAX_THREADS];
};

struct timers {
	struct timer_plan plan;
	uint64_t period_ns;
	struct process_timers *process;
};

extern HIDDEN struct timers timers;

/* The thread's slot, or NULL. */
struct sampled_thread *timer_threads_find(int tid);

/* Gives a thread that has no slot its timers. Their tag is slot * TIMER_KINDS + kind. */
void timer_threads_add(int tid);

/* Deletes a thread's timers. It keeps its slot, so that it gets no new ones. */
void timer_threads_disarm(struct sampled_thread *thread);

void timer_threads_release(struct sampled_thread *thread);
void timer_threads_release_ended(void);

/* Counts the periods that a thread missed by blocking our signal with a system call of its own. */
void timer_threads_note_if_blocked(struct sampled_thread *thread);

/* Says so if a thread has been running with no slot, as one does that a raw clone made. */
void timer_threads_note_if_unknown(int tid);

/* Says once that the kernel refused a timer. */
void timer_threads_note_refusal(void);
