#include "thread/thread_registry.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>

#include "os/syscall.h"
#include "thread/pending_returns.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define RECORDER_LIMIT 65536U
#define ENDED_THREADS_KEPT 256
/* How many recorders a new thread looks at, for one whose thread has ended. */
#define CANDIDATES 32

static struct recorder *registry[RECORDER_LIMIT];
static uint32_t registered;

size_t recorder_count(void)
{
	const uint32_t count = LOAD(registered);

	return MIN_OF(count, RECORDER_LIMIT);
}

struct recorder *recorder_at(size_t index)
{
	return LOAD(registry[index]);
}

static struct recorder *new_recorder(uint32_t tid)
{
	struct recorder *recorder =
		recorder_count() < RECORDER_LIMIT ? sys_map_staggered(sizeof(*recorder)) : NULL;

	if (recorder == NULL)
		return NULL;
	recorder->tid = tid;
	recorder->index = FETCH_ADD(registered, 1);
	if (recorder->index >= RECORDER_LIMIT) {
		sys_unmap(recorder, sizeof(*recorder));
		return NULL;
	}
	PUBLISH(registry[recorder->index], recorder);
	return recorder;
}

static struct recorder *claim_ended(uint32_t tid)
{
	static uint32_t next;
	const size_t count = recorder_count();

	for (size_t i = 0; i < MIN_OF(count, CANDIDATES); i++) {
		struct recorder *recorder = recorder_at(FETCH_ADD(next, 1) % count);
		const uint32_t owner = recorder != NULL ? LOAD(recorder->tid) : 0;

		if (owner != 0 && SYS(tkill, owner, 0) == -ESRCH &&
		    COMPARE_AND_SWAP(recorder->tid, owner, tid))
			return recorder;
	}
	return NULL;
}

static struct profile_thread *thread_record(const struct recorder *recorder)
{
	return recorder_item(recorder, recorder->tree.thread);
}

void recorder_refresh_name(struct recorder *recorder)
{
	/* A vfork child runs on its parent's recorder, but has the same name until it execs. */
	if (!recorder->is_merged && recorder->outer == NULL)
		SYS(prctl, PR_GET_NAME, thread_record(recorder)->name);
}

static void forget_counters(struct recorder *recorder)
{
	for (size_t i = 0; i < recorder->action_capacity; i++)
		recorder->actions[i].stackless = NULL;

	stack_walker_forget(&recorder->walker);
}

bool recorder_start_thread(struct recorder *recorder)
{
	struct store *store = LOAD(record_store);
	const struct profile_thread thread = {
		.process = record_process(),
		.tid = (uint32_t)SYS(gettid),
		.start_ns = recorder->start_ns,
	};

	if (store == NULL || thread.process == 0)
		return false;
	const profile_ref ref = recorder->outer != NULL
					? recorder->outer->tree.thread
					: record_add(PROFILE_RECORD_THREAD, &thread, sizeof(thread),
						     (const char *[]){NULL});

	if (ref == 0)
		return false;
	/* The stacks of an earlier thread of this process serve this one too. */
	if (recorder->process != NULL)
		tree_hand_over(&recorder->tree, ref);
	else if (!tree_init(&recorder->tree, store, ref))
		return false;
	forget_counters(recorder);
	recorder->is_merged = false;
	recorder_refresh_name(recorder);
	return true;
}

static uint64_t draw_seed(struct process *process, uint64_t now)
{
	uint64_t seed = (run.options->seed != 0 ? run.options->seed : now) +
			0x9e3779b97f4a7c15U * (1 + FETCH_ADD(process->seeds_drawn, 1));

	/* Close seeds would make the generators' first draws alike. */
	seed = (seed ^ seed >> 31) * 0xd6e8feb86659fd93U;
	return seed ^ seed >> 32;
}

static void sum_hits(const struct recorder *recorder, uint64_t *hits, uint64_t *bytes)
{
	*hits += recorder->calls;
	for (size_t i = 0; i < HEAP_LIMIT; i++) {
		*hits += recorder->heaps[i].count;
		*bytes += recorder->heaps[i].bytes;
	}
}

/* A forked child is still inside the function of --within. Its other calls are the parent's. */
static bool is_lasting(const struct open_call *call)
{
	return call->action->kind == RULE_WITHIN && action_is_of_run(call->action);
}

static size_t keep_only_withins(struct recorder *recorder)
{
	size_t kept = 0;

	for (size_t i = 0; i < recorder->open_count; i++) {
		const struct open_call *call = &recorder->open_calls[i];

		if (is_lasting(call))
			recorder->open_calls[kept++] = *call;
	}
	return kept;
}

/* Drops what belonged to the last thread, and keeps what belongs to the heaps. */
static void clear_tenant(struct recorder *recorder)
{
	recorder->busy = 0;
	recorder->open_count = recorder == this_thread.own ? keep_only_withins(recorder) : 0;
	recorder->open_withins = (uint32_t)recorder->open_count;
	recorder->until_chores = 0;
	recorder->chore_period = 0;
	recorder->has_left_calls = false;
	for (size_t i = 0; i < HEAP_LIMIT; i++) {
		recorder->heaps[i].last_block = 0;
		recorder->heaps[i].wrapped.slot = NULL;
		recorder->heaps[i].open_calls = 0;
	}
	for (size_t i = 0; i < recorder->action_capacity; i++)
		recorder->actions[i].running = 0;
	recorder->inherited_hits = 0;
	recorder->inherited_bytes = 0;
	sum_hits(recorder, &recorder->inherited_hits, &recorder->inherited_bytes);
}

/* Makes the recorder this thread's, in this process and run. */
static bool move_in(struct recorder *recorder, struct process *process)
{
	const bool follows_ended_thread = recorder->process == process;

	if (!stack_walker_init(&recorder->walker, run.options->depth, run.options->check_stacks))
		return false;
	if (!follows_ended_thread) {
		PUBLISH(recorder->process, NULL);
		__builtin_memset(recorder->heaps, 0, sizeof(recorder->heaps));
	}
	clear_tenant(recorder);
	recorder->start_ns = record_now_ns();
	recorder->random = draw_seed(process, recorder->start_ns);
	if (recorder->outer != NULL) {
		if ((!follows_ended_thread ||
		     recorder->tree.thread != recorder->outer->tree.thread) &&
		    !recorder_start_thread(recorder))
			return false;
	} else if (follows_ended_thread &&
		   FETCH_ADD(process->ended_threads, 1) >= ENDED_THREADS_KEPT) {
		thread_record(recorder)->tid = 0;
		recorder->is_merged = true;
	} else if (!recorder_start_thread(recorder)) {
		return false;
	}
	recorder->tenancy =
		recorder->outer != NULL ? recorder->outer->tenancy : recorder->tenancy + 1;
	PUBLISH(recorder->process, process);
	return true;
}

static void inherit_withins(struct recorder *recorder, const struct recorder *from)
{
	for (size_t i = 0; i < from->open_count; i++) {
		const struct open_call *call = &from->open_calls[i];

		if (!is_lasting(call) ||
		    !open_calls_make_room(recorder, call->action, call->mark.slot))
			continue;
		recorder->open_calls[recorder->open_count++] = *call;
		recorder->open_withins++;
	}
}

static struct recorder *adopt(struct process *process)
{
	/* A vfork child leads a process but borrows a thread's state, which must outlive it. */
	const uint32_t kernel_tid = (uint32_t)SYS(gettid);
	const uint32_t tid = kernel_tid == (uint32_t)SYS(getpid) ? 0 : kernel_tid;
	struct recorder *old = this_thread.own;
	/* A handler has forked or begun a run, and may yet return into a hit that uses the old one.
	 */
	const bool is_in_use = old != NULL && old->busy != 0;

	/* After a fork it bears the id of the parent's thread, and another may have claimed it. */
	if (old != NULL && !COMPARE_AND_SWAP(old->tid, this_thread.tid, is_in_use ? 0 : tid))
		old = NULL;
	struct recorder *recorder = old != NULL && !is_in_use ? old : claim_ended(tid);

	if (recorder == NULL)
		recorder = new_recorder(tid);
	if (recorder != NULL && recorder != old)
		recorder->open_count = 0;
	this_thread.own = recorder;
	this_thread.tid = tid;
	this_thread.process = recorder != NULL && move_in(recorder, process) ? process : NULL;
	if (this_thread.process == NULL)
		return NULL;
	if (old != NULL && is_in_use)
		inherit_withins(recorder, old);
	return recorder;
}

static struct recorder *adopt_inner(struct recorder *outer)
{
	if (outer->inner == NULL)
		outer->inner = new_recorder(0);
	if (outer->inner == NULL)
		return NULL;
	outer->inner->outer = outer;
	return move_in(outer->inner, outer->process) ? outer->inner : NULL;
}

/* A handler must not meet a recorder that is half made. */
struct recorder *tenancy_begin(struct process *process, struct recorder *outer)
{
	const uint64_t all = UINT64_MAX;
	uint64_t mask;

	SYS(rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof(mask));
	struct recorder *recorder = outer != NULL ? adopt_inner(outer) : adopt(process);

	SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
	return recorder;
}

static struct recorder *own_recorder(void)
{
	return LOAD(run.is_on) && this_thread.process != NULL &&
			       this_thread.process == LOAD(run.page->process)
		       ? this_thread.own
		       : NULL;
}

void hit_refresh_thread_name(void)
{
	if (own_recorder() != NULL)
		recorder_refresh_name(this_thread.own);
}

void hit_thread_counts(uint64_t *hits, uint64_t *bytes)
{
	*hits = 0;
	*bytes = 0;
	for (const struct recorder *recorder = own_recorder(); recorder != NULL;
	     recorder = has_current_inner(recorder) ? recorder->inner : NULL) {
		sum_hits(recorder, hits, bytes);
		*hits -= recorder->inherited_hits;
		*bytes -= recorder->inherited_bytes;
	}
}
