#include "sampler/timer_threads.h"

#include <errno.h>

#include "os/syscall.h"
#include "sampler/timer_signal.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

/* More CPU time than a thread takes to start. */
#define STARTING_NS 5000000U

struct timers timers;

static clockid_t clock_of(enum timer_kind kind, int tid)
{
	/* The kernel's name for one thread's scheduler clock. */
	return kind == TIMER_CPU ? (clockid_t)(~(unsigned)tid << 3 | 6U) : CLOCK_MONOTONIC;
}

void timer_threads_note_refusal(void)
{
	if (!timers.process->noted_refusal)
		record_note(PROFILE_NOTE_MISSING,
			    "some threads are unsampled: the kernel gave them no timer "
			    "(raise ulimit -i, or allow timer_create)");
	timers.process->noted_refusal = true;
}

static void arm(struct sampled_thread *thread, enum timer_kind kind)
{
	const clockid_t clock = clock_of(kind, thread->tid);
	const int tag = (int)(thread - timers.process->threads) * TIMER_KINDS + (int)kind;
	const int id = timer_signal_create(clock, thread->tid, tag);

	if (id < 0) {
		/* EINVAL: the thread has ended meanwhile. */
		if (id != -EINVAL)
			timer_threads_note_refusal();
		return;
	}
	/* A random phase gives threads that live for less than a period their fair share. */
	const uint64_t random = sys_clock_ns(CLOCK_MONOTONIC) * 0x9e3779b97f4a7c15U >> 32;
	const uint64_t first_ns = 1 + random % timers.period_ns;

	thread->timers[kind].sampled_until = sys_clock_ns(clock) + first_ns - timers.period_ns;
	STORE_RELEASE(thread->timers[kind].id, id);
	timer_signal_arm(id, first_ns, timers.period_ns);
}

void timer_threads_disarm(struct sampled_thread *thread)
{
	for (enum timer_kind kind = 0; kind < TIMER_KINDS; kind++) {
		const int id = EXCHANGE(thread->timers[kind].id, TIMER_NONE);

		if (id != TIMER_NONE)
			SYS(timer_delete, id);
	}
}

void timer_threads_release(struct sampled_thread *thread)
{
	if (thread->tid == 0)
		return;
	timer_threads_disarm(thread);
	timers.process->thread_count--;
	thread->tid = 0;
	thread->ending = false;
}

struct sampled_thread *timer_threads_find(int tid)
{
	for (size_t i = 0; i < timers.process->slots_used; i++) {
		if (timers.process->threads[i].tid == tid)
			return &timers.process->threads[i];
	}
	return NULL;
}

void timer_threads_add(int tid)
{
	if (timer_threads_find(tid) != NULL)
		return;
	struct sampled_thread *thread = timer_threads_find(0);

	if (thread == NULL && timers.process->slots_used == TIMER_MAX_THREADS) {
		timer_threads_note_refusal();
		return;
	}
	if (thread == NULL)
		thread = &timers.process->threads[timers.process->slots_used++];
	thread->tid = tid;
	timers.process->thread_count++;
	for (enum timer_kind kind = 0; kind < TIMER_KINDS; kind++) {
		thread->timers[kind].id = TIMER_NONE;
		if (timers.plan.wanted[kind])
			arm(thread, kind);
	}
}

void timer_threads_release_ended(void)
{
	const long pid = SYS(getpid);

	for (size_t i = 0; i < timers.process->slots_used; i++) {
		struct sampled_thread *thread = &timers.process->threads[i];

		if (thread->tid != 0 && (thread->ending || !timers.plan.told_of_threads) &&
		    SYS(tgkill, pid, thread->tid, 0) == -ESRCH)
			timer_threads_release(thread);
	}
}

static uint64_t overdue_periods(const struct sampled_thread *thread, enum timer_kind kind)
{
	const struct thread_timer *timer = &thread->timers[kind];

	if (timer->id == TIMER_NONE)
		return 0;
	const int64_t since_ns =
		(int64_t)(sys_clock_ns(clock_of(kind, thread->tid)) - timer->sampled_until);

	if (since_ns <= (int64_t)(timers.period_ns + TIMER_LATE_NS))
		return 0;
	return (uint64_t)since_ns / timers.period_ns;
}

void timer_threads_note_if_blocked(struct sampled_thread *thread)
{
	const uint64_t cpu = overdue_periods(thread, TIMER_CPU);
	const uint64_t wall = overdue_periods(thread, TIMER_WALL);

	if (cpu + wall == 0 || !timer_signal_is_stuck(thread->tid))
		return;
	record_loss(PROFILE_LOST_SAMPLES, cpu + wall);
	FETCH_ADD(timers.process->cpu_accounted_ns, cpu * timers.period_ns);
	record_note(
		PROFILE_NOTE_WARNING,
		"some threads are unsampled: they block the timers' signal by a raw system call");
	timer_threads_disarm(thread);
}

void timer_threads_note_if_unknown(int tid)
{
	/* One of glibc's that is just starting has no slot yet either. */
	if (timer_threads_find(tid) == NULL && sys_clock_ns(clock_of(TIMER_CPU, tid)) > STARTING_NS)
		record_note(PROFILE_NOTE_MISSING,
			    "some threads are unsampled: they were made by a raw clone");
}
