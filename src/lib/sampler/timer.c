#include "sampler/timer.h"

#include "hit/sample.h"
#include "os/proc_tasks.h"
#include "os/sigmask.h"
#include "os/signal_stack.h"
#include "os/thread_count.h"
#include "os/vm.h"
#include "sampler/timer_signal.h"
#include "sampler/timer_threads.h"
#include "sampler/x86/stacked_signals.h"
#include "thread/thread_tls.h"
#include "writer/bus_error.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define SEARCH_TAG (-1)
#define SEARCH_INTERVAL_NS 10000000U
/* Looking for new threads takes at most one part in this many of the time. */
#define SEARCH_SHARE 100
/* Sampling takes at most one part in this many of a core: wall samples of all threads together. */
#define SAMPLING_SHARE 4
/* What the kernel spends to wake a thread and deliver a signal, roughly. */
#define DELIVERY_NS 5000U
/* Periods that cannot be sampled go to the next sample, or after this long are lost. */
#define LONGEST_DELAY_NS 50000000U

static bool started;
static profile_ref probes[TIMER_KINDS];
static sample_handler *runtime_handler;

/* Its holder takes no signal and makes no call that waits. */
static uint64_t lock(void)
{
	static const long pause[2] = {0, 50000};
	const uint64_t mask = signals_hold();

	while (EXCHANGE(timers.process->locked, true))
		SYS(nanosleep, pause, NULL);
	return mask;
}

static void unlock(uint64_t mask)
{
	STORE_RELEASE(timers.process->locked, false);
	signals_release(mask);
}

/* A program may run to the very end of its stack: Ruby does as it starts. Our work takes a page. */
static bool has_stack_to_spare(const ucontext_t *context)
{
	return signal_stack_has_room(context, PAGE_BYTES);
}

static void search_for_threads(const ucontext_t *context)
{
	uint64_t spent_ns = 0;

	if (has_stack_to_spare(context) && !EXCHANGE(timers.process->locked, true)) {
		const uint64_t began_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);

		if (timers.process->running) {
			timer_threads_release_ended();
			/* Listing them takes a thread of its own. */
			if (process_thread_count() != timers.process->thread_count)
				proc_tasks_visit(timer_threads_add);
		}
		spent_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
		STORE_RELEASE(timers.process->locked, false);
	}
	const int id = LOAD_ACQUIRE(timers.process->search_id);

	if (id != TIMER_NONE)
		timer_signal_arm(id, MAX_OF(SEARCH_INTERVAL_NS, spent_ns * SEARCH_SHARE), 0);
}

static void take_sample(profile_ref probe, ucontext_t *context, uint64_t weight)
{
	sample_handler *runtime = LOAD_ACQUIRE(runtime_handler);
	int (*filter)(void *) = LOAD_ACQUIRE(timers.plan.filter);

	if (filter != NULL && filter(timers.plan.filter_argument) == 0)
		return;
	FETCH_ADD(timers.process->samples, weight);
	if (runtime == NULL || !runtime(probe, context, weight))
		hit_sample(probe, context, weight);
}

/*
 * Puts the next sample off if samples cost too much; with deep stacks or many threads the program
 * would otherwise never get to run. No one thread's state decides this, so it adds no bias.
 */
static void pace(struct thread_timer *timer, enum timer_kind kind, uint64_t cost_ns)
{
	const uint64_t average_ns =
		(15 * (uint64_t)LOAD_ACQUIRE(timers.process->sample_cost_ns) + cost_ns) / 16;
	const uint64_t rest_ns =
		(average_ns + DELIVERY_NS) * SAMPLING_SHARE *
		(kind == TIMER_WALL ? LOAD_ACQUIRE(timers.process->thread_count) : 1);
	const int id = LOAD_ACQUIRE(timer->id);

	STORE_RELEASE(timers.process->sample_cost_ns, (uint32_t)MIN_OF(average_ns, UINT32_MAX));
	if (rest_ns > timers.period_ns && id != TIMER_NONE)
		timer_signal_arm(id, rest_ns, rest_ns);
	else if (timer->is_slowed && id != TIMER_NONE)
		timer_signal_arm(id, timers.period_ns, timers.period_ns);
	timer->is_slowed = rest_ns > timers.period_ns;
}

static void on_timer(const siginfo_t *info, ucontext_t *context)
{
	const int tag = info->si_value.sival_int;

	if (!LOAD_ACQUIRE(timers.process->running))
		return;
	bus_error_unblock_in_handler(&this_thread()->bus_mask, context);
	if (tag == SEARCH_TAG)
		search_for_threads(context);
	if (tag < 0 || tag >= TIMER_MAX_THREADS * TIMER_KINDS)
		return;
	const enum timer_kind kind = (enum timer_kind)(tag % TIMER_KINDS);
	struct thread_timer *timer = &timers.process->threads[tag / TIMER_KINDS].timers[kind];

	if (LOAD_ACQUIRE(timer->id) != info->si_timerid)
		return;
	const uint64_t cpu_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	const uint64_t now_ns = kind == TIMER_CPU ? cpu_ns : sys_clock_ns(CLOCK_MONOTONIC);
	/* A signal can stand for several periods: CPU timers fire at most once a tick. */
	const uint64_t weight =
		(uint64_t)MAX_OF((int64_t)(now_ns - timer->sampled_until), 0) / timers.period_ns;
	const bool can_sample = has_stack_to_spare(context);

	if (weight == 0 || (!can_sample && weight * timers.period_ns < LONGEST_DELAY_NS))
		return;
	timer->sampled_until += weight * timers.period_ns;
	if (kind == TIMER_CPU)
		FETCH_ADD(timers.process->cpu_accounted_ns, weight * timers.period_ns);
	if (!can_sample) {
		record_loss(PROFILE_LOST_SAMPLES, weight);
		return;
	}
	take_sample(probes[kind], context_beneath_handlers(context), weight);
	pace(timer, kind, sys_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
}

static void begin_search(void)
{
	const clockid_t clock =
		timers.plan.wanted[TIMER_WALL] ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID;
	const int id = timer_signal_create(clock, 0, SEARCH_TAG);

	if (id < 0) {
		timer_threads_note_refusal();
		return;
	}
	STORE_RELEASE(timers.process->search_id, id);
	timer_signal_arm(id, SEARCH_INTERVAL_NS, 0);
}

/* Gives the calling thread its timers, and an alternate stack unless it has one. */
static void add_this_thread(void)
{
	const int tid = (int)SYS(gettid);
	struct thread_tls *tls = this_thread();

	timer_threads_add(tid);

	struct sampled_thread *thread = timer_threads_find(tid);

	if (thread == NULL || !timers.plan.gives_stacks ||
	    !(signal_stack_present().ss_flags & SS_DISABLE))
		return;
	if (tls->signal_stack == NULL && thread->signal_stack == NULL)
		thread->signal_stack = signal_stack_new();
	if (tls->signal_stack == NULL)
		tls->signal_stack = thread->signal_stack;
	SYS(sigaltstack, tls->signal_stack, NULL);
}

static void begin_process(bool may_have_threads)
{
	const uint64_t mask = lock();

	timer_signal_claim(on_timer);
	timers.process->samples = 0;
	timers.process->cpu_accounted_ns = sys_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	timers.process->noted_refusal = false;
	timers.process->search_id = TIMER_NONE;
	STORE_RELEASE(timers.process->running, true);
	add_this_thread();
	if (may_have_threads && !proc_tasks_visit(timer_threads_add) &&
	    !timers.plan.told_of_threads)
		record_note(PROFILE_NOTE_MISSING, "other threads are unsampled: /proc is missing");
	if (!timers.plan.told_of_threads)
		begin_search();
	unlock(mask);
}

static profile_ref add_probe(enum timer_kind kind)
{
	const struct profile_probe probe = {
		.role = kind == TIMER_CPU ? PROFILE_ROLE_CPU : PROFILE_ROLE_WALL,
		.address = timers.period_ns,
	};
	const char *const texts[] = {kind == TIMER_CPU ? "cpu" : "wall", "", "", NULL};

	return record_add(PROFILE_RECORD_PROBE, &probe, sizeof(probe), texts);
}

bool timer_start(const struct timer_plan *wanted)
{
	if (timers.process == NULL)
		timers.process = vm_map_wiped_on_fork(sizeof(*timers.process));
	if (timers.process == NULL)
		return false;
	timers.plan = *wanted;
	timers.period_ns = 1000000000U / timers.plan.frequency;
	for (enum timer_kind kind = 0; kind < TIMER_KINDS; kind++) {
		probes[kind] = timers.plan.wanted[kind] ? add_probe(kind) : 0;
		timers.plan.wanted[kind] = probes[kind] != 0;
	}
	STORE_RELEASE(started, true);
	begin_process(true);
	return true;
}

static bool is_running(void)
{
	return LOAD_ACQUIRE(started) && LOAD_ACQUIRE(timers.process->running);
}

/* Periods that were due when their thread ended show here, and so do threads that had no timer. */
static void account_for_cpu(void)
{
	const uint64_t now_ns = sys_clock_ns(CLOCK_PROCESS_CPUTIME_ID);

	if (timers.plan.wanted[TIMER_CPU])
		record_loss(PROFILE_LOST_CPU_NS,
			    now_ns - EXCHANGE(timers.process->cpu_accounted_ns, now_ns));
}

void timer_before_exec(void)
{
	if (is_running())
		account_for_cpu();
}

static void end_process(void)
{
	const int search_id = EXCHANGE(timers.process->search_id, TIMER_NONE);

	timer_threads_release_ended();
	if (timers.plan.told_of_threads && process_thread_count() > timers.process->thread_count)
		proc_tasks_visit(timer_threads_note_if_unknown);
	STORE_RELEASE(timers.process->running, false);
	if (search_id != TIMER_NONE)
		SYS(timer_delete, search_id);
	for (size_t i = 0; i < timers.process->slots_used; i++) {
		struct sampled_thread *thread = &timers.process->threads[i];

		if (!thread->ending)
			timer_threads_note_if_blocked(thread);
		/* A thread that lives on keeps its stack. */
		if (thread->tid != 0)
			thread->signal_stack = NULL;
		timer_threads_release(thread);
	}
	timers.process->slots_used = 0;
	account_for_cpu();
	if (!timer_signal_is_ours())
		record_note(PROFILE_NOTE_MISSING,
			    "samples are missing: the program took over the timers' signal");
}

void timer_stop(void)
{
	if (is_running()) {
		const uint64_t mask = lock();

		if (timers.process->running)
			end_process();
		unlock(mask);
	} else if (started &&
		   sys_clock_ns(CLOCK_PROCESS_CPUTIME_ID) > timers.period_ns + TIMER_LATE_NS) {
		record_note(PROFILE_NOTE_MISSING,
			    "a process is unsampled: it was made by _Fork or a raw clone");
	}
	STORE_RELEASE(started, false);
}

/* Runs `change` on this thread's slot, or on NULL if it has none. */
static void change_this_thread(void (*change)(struct sampled_thread *thread))
{
	if (!is_running())
		return;
	const uint64_t mask = lock();

	if (timers.process->running)
		change(timer_threads_find((int)SYS(gettid)));
	unlock(mask);
}

static void begin_thread(struct sampled_thread *thread)
{
	/* An earlier thread had the same id. */
	if (thread != NULL)
		timer_threads_release(thread);
	timer_threads_release_ended();
	timer_signal_claim(on_timer);
	add_this_thread();
}

static void mark_ending(struct sampled_thread *thread)
{
	if (thread == NULL)
		return;
	timer_threads_note_if_blocked(thread);
	thread->ending = true;
}

static void spare(struct sampled_thread *thread)
{
	if (thread == NULL || (thread->timers[TIMER_CPU].id == TIMER_NONE &&
			       thread->timers[TIMER_WALL].id == TIMER_NONE))
		return;
	timer_threads_disarm(thread);
	record_note(PROFILE_NOTE_MISSING,
		    "some threads are unsampled: they wait for the timers' signal with sigwait");
}

void timer_thread_began(void)
{
	change_this_thread(begin_thread);
}

void timer_thread_ending(void)
{
	change_this_thread(mark_ending);
}

void timer_spare_thread(void)
{
	change_this_thread(spare);
}

void timer_after_fork(void)
{
	if (started)
		begin_process(false);
}

uint64_t timer_samples(void)
{
	return is_running() ? LOAD_ACQUIRE(timers.process->samples) : 0;
}

void timer_set_sample_handler(sample_handler *handler)
{
	STORE_RELEASE(runtime_handler, handler);
}
