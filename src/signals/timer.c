#include "signals/timer.h"

#include <errno.h>

#include "common/sys.h"
#include "hit/hit.h"
#include "record/record.h"
#include "signals/timer_signal.h"
#include "signals/timer_tasks.h"

#include "common/hit_path.h"

#define MOST_THREADS 32768
#define NO_TIMER (-1)
#define SEARCH_TAG (-1)
#define SEARCH_INTERVAL_NS 10000000U
/* Looking for new threads takes at most one part in this many of the time. */
#define SEARCH_SHARE 100
/* Sampling takes at most one part in this many of a core: wall samples of all threads together. */
#define SAMPLING_SHARE 4
/* What the kernel spends to wake a thread and deliver a signal, roughly. */
#define DELIVERY_NS 5000U
/* A signal may be this late for no other reason than the kernel's tick. */
#define LATE_NS 20000000U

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
};

/* Zeroed in a forked child, which has no timers. */
struct process_timers {
	bool locked;
	bool running;
	bool noted_refusal;
	int search_id;
	uint64_t samples;
	uint32_t sample_cost_ns; /* a moving average */
	size_t thread_count, slots_used;
	struct sampled_thread threads[MOST_THREADS];
};

static struct process_timers *process;
static bool started;
static struct timer_plan plan;
static uint64_t period_ns;
static profile_ref probes[TIMER_KINDS];
static timer_taker *taker;

/* Its holder takes no signal and makes no call that waits. */
static uint64_t lock(void)
{
	static const long pause[2] = {0, 50000};
	const uint64_t mask = timer_signal_block_all();

	while (EXCHANGE(process->locked, true))
		SYS(nanosleep, pause, NULL);
	return mask;
}

static void unlock(uint64_t mask)
{
	PUBLISH(process->locked, false);
	timer_signal_restore(mask);
}

static clockid_t clock_of(enum timer_kind kind, int tid)
{
	/* The kernel's name for one thread's scheduler clock. */
	return kind == TIMER_CPU ? (clockid_t)(~(unsigned)tid << 3 | 6U) : CLOCK_MONOTONIC;
}

static void note_refusal(void)
{
	if (!process->noted_refusal)
		record_note(PROFILE_NOTE_MISSING,
			    "some threads are unsampled: the kernel gave them no timer "
			    "(raise ulimit -i, or allow timer_create)");
	process->noted_refusal = true;
}

static void arm(struct sampled_thread *thread, enum timer_kind kind)
{
	const clockid_t clock = clock_of(kind, thread->tid);
	const int tag = (int)(thread - process->threads) * TIMER_KINDS + (int)kind;
	const int id = timer_signal_create(clock, thread->tid, tag);

	if (id < 0) {
		/* EINVAL: the thread has ended meanwhile. */
		if (id != -EINVAL)
			note_refusal();
		return;
	}
	/* A random phase gives threads that live for less than a period their fair share. */
	const uint64_t random = sys_clock_ns(CLOCK_MONOTONIC) * 0x9e3779b97f4a7c15U >> 32;
	const uint64_t first_ns = 1 + random % period_ns;

	thread->timers[kind].sampled_until = sys_clock_ns(clock) + first_ns - period_ns;
	PUBLISH(thread->timers[kind].id, id);
	timer_signal_arm(id, first_ns, period_ns);
}

static void disarm(struct sampled_thread *thread)
{
	for (enum timer_kind kind = 0; kind < TIMER_KINDS; kind++) {
		const int id = EXCHANGE(thread->timers[kind].id, NO_TIMER);

		if (id != NO_TIMER)
			SYS(timer_delete, id);
	}
}

static void release(struct sampled_thread *thread)
{
	if (thread->tid == 0)
		return;
	disarm(thread);
	process->thread_count--;
	thread->tid = 0;
	thread->ending = false;
}

static struct sampled_thread *find(int tid)
{
	for (size_t i = 0; i < process->slots_used; i++) {
		if (process->threads[i].tid == tid)
			return &process->threads[i];
	}
	return NULL;
}

static void add_thread(int tid)
{
	if (find(tid) != NULL)
		return;
	struct sampled_thread *thread = find(0);

	if (thread == NULL && process->slots_used == MOST_THREADS) {
		note_refusal();
		return;
	}
	if (thread == NULL)
		thread = &process->threads[process->slots_used++];
	thread->tid = tid;
	process->thread_count++;
	for (enum timer_kind kind = 0; kind < TIMER_KINDS; kind++) {
		thread->timers[kind].id = NO_TIMER;
		if (plan.wanted[kind])
			arm(thread, kind);
	}
}

static void release_ended_threads(void)
{
	const long pid = SYS(getpid);

	for (size_t i = 0; i < process->slots_used; i++) {
		struct sampled_thread *thread = &process->threads[i];

		if (thread->tid != 0 && (thread->ending || !plan.told_of_threads) &&
		    SYS(tgkill, pid, thread->tid, 0) == -ESRCH)
			release(thread);
	}
}

/* Counts the periods that a thread missed by blocking our signal with a system call of its own. */
static void note_if_blocked(struct sampled_thread *thread)
{
	uint64_t missed_ns = 0;

	for (enum timer_kind kind = 0; kind < TIMER_KINDS; kind++) {
		const struct thread_timer *timer = &thread->timers[kind];

		if (timer->id == NO_TIMER)
			continue;
		const int64_t since_ns =
			(int64_t)(sys_clock_ns(clock_of(kind, thread->tid)) - timer->sampled_until);

		if (since_ns > (int64_t)(period_ns + LATE_NS))
			missed_ns += (uint64_t)since_ns;
	}
	if (missed_ns == 0 || !timer_signal_is_stuck(thread->tid))
		return;
	record_loss(PROFILE_LOST_SAMPLES, missed_ns / period_ns);
	record_note(
		PROFILE_NOTE_WARNING,
		"some threads are unsampled: they block the timers' signal by a raw system call");
	disarm(thread);
}

static void search_for_threads(void)
{
	uint64_t spent_ns = 0;

	if (!EXCHANGE(process->locked, true)) {
		const uint64_t began_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);

		if (process->running) {
			release_ended_threads();
			timer_tasks_visit(add_thread);
		}
		spent_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
		PUBLISH(process->locked, false);
	}
	const int id = LOAD(process->search_id);

	if (id != NO_TIMER)
		timer_signal_arm(id, MAX_OF(SEARCH_INTERVAL_NS, spent_ns * SEARCH_SHARE), 0);
}

static void take_sample(profile_ref probe, ucontext_t *context, uint64_t weight)
{
	timer_taker *runtime = LOAD(taker);
	int (*filter)(void *) = LOAD(plan.filter);

	if (filter != NULL && filter(plan.filter_argument) == 0)
		return;
	FETCH_ADD(process->samples, weight);
	if (runtime == NULL || !runtime(probe, context, weight))
		hit_sample(probe, context, weight);
}

/*
 * Puts the next sample off if samples cost too much; with deep stacks or many threads the program
 * would otherwise never get to run. No one thread's state decides this, so it adds no bias.
 */
static void pace(struct thread_timer *timer, enum timer_kind kind, uint64_t cost_ns)
{
	const uint64_t average_ns = (15 * (uint64_t)LOAD(process->sample_cost_ns) + cost_ns) / 16;
	const uint64_t rest_ns = (average_ns + DELIVERY_NS) * SAMPLING_SHARE *
				 (kind == TIMER_WALL ? LOAD(process->thread_count) : 1);
	const int id = LOAD(timer->id);

	PUBLISH(process->sample_cost_ns, (uint32_t)MIN_OF(average_ns, UINT32_MAX));
	if (rest_ns > period_ns && id != NO_TIMER)
		timer_signal_arm(id, rest_ns, rest_ns);
	else if (timer->is_slowed && id != NO_TIMER)
		timer_signal_arm(id, period_ns, period_ns);
	timer->is_slowed = rest_ns > period_ns;
}

static void on_timer(const siginfo_t *info, ucontext_t *context)
{
	const int tag = info->si_value.sival_int;

	if (!LOAD(process->running))
		return;
	if (tag == SEARCH_TAG)
		search_for_threads();
	if (tag < 0 || tag >= MOST_THREADS * TIMER_KINDS)
		return;
	const enum timer_kind kind = (enum timer_kind)(tag % TIMER_KINDS);
	struct thread_timer *timer = &process->threads[tag / TIMER_KINDS].timers[kind];

	if (LOAD(timer->id) != info->si_timerid)
		return;
	const uint64_t cpu_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	const uint64_t now_ns = kind == TIMER_CPU ? cpu_ns : sys_clock_ns(CLOCK_MONOTONIC);
	/* A signal can stand for several periods: CPU timers fire at most once a tick. */
	const uint64_t weight =
		(uint64_t)MAX_OF((int64_t)(now_ns - timer->sampled_until), 0) / period_ns;

	if (weight == 0)
		return;
	timer->sampled_until += weight * period_ns;
	take_sample(probes[kind], context, weight);
	pace(timer, kind, sys_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
}

static void begin_search(void)
{
	const clockid_t clock =
		plan.wanted[TIMER_WALL] ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID;
	const int id = timer_signal_create(clock, 0, SEARCH_TAG);

	if (id < 0) {
		note_refusal();
		return;
	}
	PUBLISH(process->search_id, id);
	timer_signal_arm(id, SEARCH_INTERVAL_NS, 0);
}

static void begin_process(bool may_have_threads)
{
	const uint64_t mask = lock();

	timer_signal_claim(on_timer);
	process->samples = 0;
	process->noted_refusal = false;
	process->search_id = NO_TIMER;
	PUBLISH(process->running, true);
	add_thread((int)SYS(gettid));
	if (may_have_threads && !timer_tasks_visit(add_thread) && !plan.told_of_threads)
		record_note(PROFILE_NOTE_MISSING, "other threads are unsampled: /proc is missing");
	if (!plan.told_of_threads)
		begin_search();
	unlock(mask);
}

static profile_ref add_probe(enum timer_kind kind)
{
	const struct profile_probe probe = {
		.role = kind == TIMER_CPU ? PROFILE_ROLE_CPU : PROFILE_ROLE_WALL,
		.address = period_ns,
	};
	const char *const texts[] = {kind == TIMER_CPU ? "cpu" : "wall", "", "", NULL};

	return record_add(PROFILE_RECORD_PROBE, &probe, sizeof(probe), texts);
}

bool timer_start(const struct timer_plan *wanted)
{
	if (process == NULL)
		process = sys_map_wiped_on_fork(sizeof(*process));
	if (process == NULL)
		return false;
	plan = *wanted;
	period_ns = 1000000000U / plan.frequency;
	for (enum timer_kind kind = 0; kind < TIMER_KINDS; kind++) {
		probes[kind] = plan.wanted[kind] ? add_probe(kind) : 0;
		plan.wanted[kind] = probes[kind] != 0;
	}
	PUBLISH(started, true);
	begin_process(true);
	return true;
}

static bool is_running(void)
{
	return LOAD(started) && LOAD(process->running);
}

static void end_process(void)
{
	const int search_id = EXCHANGE(process->search_id, NO_TIMER);

	PUBLISH(process->running, false);
	if (search_id != NO_TIMER)
		SYS(timer_delete, search_id);
	for (size_t i = 0; i < process->slots_used; i++) {
		struct sampled_thread *thread = &process->threads[i];

		if (!thread->ending)
			note_if_blocked(thread);
		release(thread);
	}
	process->slots_used = 0;
	if (!timer_signal_is_ours())
		record_note(PROFILE_NOTE_MISSING,
			    "samples are missing: the program took over the timers' signal");
}

void timer_stop(void)
{
	if (is_running()) {
		const uint64_t mask = lock();

		if (process->running)
			end_process();
		unlock(mask);
	} else if (started && sys_clock_ns(CLOCK_PROCESS_CPUTIME_ID) > period_ns + LATE_NS) {
		record_note(PROFILE_NOTE_MISSING,
			    "a process is unsampled: it was made by _Fork or a raw clone");
	}
	PUBLISH(started, false);
}

/* Runs `change` on this thread's slot, or on NULL if it has none. */
static void change_this_thread(void (*change)(struct sampled_thread *thread))
{
	if (!is_running())
		return;
	const uint64_t mask = lock();

	if (process->running)
		change(find((int)SYS(gettid)));
	unlock(mask);
}

static void begin_thread(struct sampled_thread *thread)
{
	/* An earlier thread had the same id. */
	if (thread != NULL)
		release(thread);
	release_ended_threads();
	timer_signal_claim(on_timer);
	add_thread((int)SYS(gettid));
}

static void mark_ending(struct sampled_thread *thread)
{
	if (thread == NULL)
		return;
	note_if_blocked(thread);
	thread->ending = true;
}

static void spare(struct sampled_thread *thread)
{
	if (thread == NULL ||
	    (thread->timers[TIMER_CPU].id == NO_TIMER && thread->timers[TIMER_WALL].id == NO_TIMER))
		return;
	disarm(thread);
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
	return is_running() ? LOAD(process->samples) : 0;
}

void timer_set_taker(timer_taker *runtime)
{
	PUBLISH(taker, runtime);
}
