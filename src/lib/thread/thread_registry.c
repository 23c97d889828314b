#include "thread/thread_registry.h"

#include <errno.h>
#include <signal.h>

#include "os/sigmask.h"
#include "os/vm.h"
#include "thread/ancestors.h"
#include "thread/parked_returns.h"
#include "thread/pending_returns.h"
#include "thread/thread_record.h"
#include "thread/thread_tls.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define MAX_THREAD_STATES 65536U
#define ENDED_THREADS_KEPT PROFILE_PROCESSES_KEPT
/* How many states a new thread looks at, for one whose thread has ended. */
#define CANDIDATES 32

#define FIRST_STATES 256U

/* The rest of the registry is mapped when a program needs it. */
static struct thread_state *first_states[FIRST_STATES], **later_states;
static uint32_t registered;

size_t thread_registry_count(void)
{
	return LOAD_ACQUIRE(registered);
}

struct thread_state *thread_registry_at(size_t index)
{
	return index < FIRST_STATES ? LOAD_ACQUIRE(first_states[index])
				    : LOAD_ACQUIRE(later_states[index]);
}

/* Where state `index` goes, or NULL. */
static struct thread_state **place_of(uint32_t index)
{
	const size_t bytes = MAX_THREAD_STATES * sizeof(void *);

	if (index < FIRST_STATES)
		return &first_states[index];
	if (LOAD_ACQUIRE(later_states) == NULL) {
		struct thread_state **states = vm_map(bytes);

		if (!COMPARE_AND_SWAP(later_states, NULL, states))
			vm_unmap(states, bytes);
	}
	return index < MAX_THREAD_STATES && LOAD_ACQUIRE(later_states) != NULL
		       ? &later_states[index]
		       : NULL;
}

static struct thread_state *new_thread_state(uint32_t tid)
{
	struct thread_state *thread = vm_map_staggered(sizeof(*thread));

	if (thread == NULL)
		return NULL;
	thread->tid = tid;
	thread->walker.cache = &thread->stack_cache;
	for (;;) {
		const uint32_t index = LOAD_ACQUIRE(registered);
		struct thread_state **place = place_of(index);

		if (place == NULL) {
			vm_unmap(thread, sizeof(*thread));
			return NULL;
		}
		if (COMPARE_AND_SWAP(registered, index, index + 1)) {
			STORE_RELEASE(*place, thread);
			return thread;
		}
	}
}

void thread_detach(struct thread_state *thread)
{
	STORE_RELEASE(thread->process, NULL);
	for (size_t i = 0; i < HEAP_LIMIT; i++)
		STORE_RELEASE(thread_heap(thread, i)->heap, NULL);
}

static struct thread_state *claim_ended(uint32_t tid)
{
	static uint32_t next;
	const size_t count = thread_registry_count();

	for (size_t i = 0; i < MIN_OF(count, CANDIDATES); i++) {
		struct thread_state *thread = thread_registry_at(FETCH_ADD(next, 1) % count);
		const uint32_t owner = thread != NULL ? LOAD_ACQUIRE(thread->tid) : 0;

		if (owner != 0 && SYS(tkill, owner, 0) == -ESRCH &&
		    COMPARE_AND_SWAP(thread->tid, owner, tid)) {
			thread_tls_forget(owner);
			return thread;
		}
	}
	return NULL;
}

static uint64_t draw_seed(struct process_state *process, uint64_t now)
{
	uint64_t seed = (session.options->seed != 0 ? session.options->seed : now) +
			0x9e3779b97f4a7c15U * (1 + FETCH_ADD(process->seeds_drawn, 1));

	/* Close seeds would make the generators' first draws alike. */
	seed = (seed ^ seed >> 31) * 0xd6e8feb86659fd93U;
	return seed ^ seed >> 32;
}

static void sum_hits(const struct thread_state *thread, uint64_t *hits, uint64_t *bytes)
{
	*hits += thread->calls;
	for (size_t i = 0; i < HEAP_LIMIT; i++) {
		*hits += thread_heap(thread, i)->count;
		*bytes += thread_heap(thread, i)->bytes;
	}
}

/* A forked child is still inside the function of --within. Its other calls are the parent's. */
static bool survives_fork(const struct pending_return *call)
{
	return call->action->kind == RULE_WITHIN && action_is_of_session(call->action);
}

static size_t keep_only_withins(struct thread_state *thread)
{
	size_t kept = 0;

	for (size_t i = 0; i < thread->pending_count; i++) {
		const struct pending_return *call = &thread->pending[i];

		if (survives_fork(call))
			thread->pending[kept++] = *call;
	}
	return kept;
}

/* Clears what described the previous thread. The heaps' sums stay, since its blocks live on. */
static void reset_thread_fields(struct thread_state *thread)
{
	thread->entered_at = 0;
	thread->pending_count = thread == this_thread()->own ? keep_only_withins(thread) : 0;
	thread->pending_withins = (uint32_t)thread->pending_count;
	thread->ticker = 0;
	thread->ticker_period = 0;
	if (thread->has_left_calls)
		__builtin_memset(thread->left_thunks, 0, sizeof(thread->left_thunks));
	thread->has_left_calls = false;
	parked_clear(thread);
	thread->spec_watch.outermost.return_slot = NULL;
	thread->spec_watch.stray = 0;
	for (size_t i = 0; i < HEAP_LIMIT; i++) {
		thread_heap(thread, i)->last_block = 0;
		thread_heap(thread, i)->intercepted.return_slot = NULL;
		thread_heap(thread, i)->pending = 0;
	}
	for (size_t i = 0; i < thread->action_capacity; i++)
		thread->actions[i].running = 0;
	thread->inherited_hits = 0;
	thread->inherited_bytes = 0;
	sum_hits(thread, &thread->inherited_hits, &thread->inherited_bytes);
}

/* Prepares a new or used state for this thread, in this process and session. */
static bool reset(struct thread_state *thread, struct process_state *process)
{
	const bool follows_ended_thread = thread->process == process;

	if (!stack_walker_init(&thread->walker, session.options->depth,
			       session.options->check_stacks))
		return false;
	if (!follows_ended_thread) {
		STORE_RELEASE(thread->process, NULL);
		__builtin_memset(thread->other_heaps, 0, sizeof(thread->other_heaps));
		thread->standard_heap = (struct heap_local){0};
		thread->standard_index = session.standard_heap;
		thread->owner = FETCH_ADD(session.owner_count, 1);
		thread->owner_bits = cell_pack(0, (struct block){.owner = thread->owner});
		thread->number = 1 + thread->owner - process->first_owner;
		if (thread->owner >= POOL_OWNERS)
			return false;
	}
	reset_thread_fields(thread);
	thread->start_ns = record_now_ns();
	thread->random = draw_seed(process, thread->start_ns);
	thread->named_ns = 0;
	if (!thread_record_begin(thread, thread->outer == NULL && follows_ended_thread &&
						 FETCH_ADD(process->ended_threads, 1) >=
							 ENDED_THREADS_KEPT))
		return false;
	thread->reuse_count =
		thread->outer != NULL ? thread->outer->reuse_count : thread->reuse_count + 1;
	STORE_RELEASE(thread->process, process);
	return true;
}

static void inherit_withins(struct thread_state *thread, const struct thread_state *from)
{
	for (size_t i = 0; i < from->pending_count; i++) {
		const struct pending_return *call = &from->pending[i];

		if (!survives_fork(call) ||
		    !pending_make_room(thread, call->action, call->mark.return_slot))
			continue;
		thread->pending[thread->pending_count++] = *call;
		thread->pending_withins++;
	}
}

static struct thread_state *acquire(struct process_state *process)
{
	/* A vfork child uses its parent's TLS: its state must not be reused when the child ends. */
	const uint32_t kernel_tid = (uint32_t)SYS(gettid);
	const uint32_t tid = kernel_tid == (uint32_t)SYS(getpid) ? 0 : kernel_tid;
	struct thread_state *old = this_thread()->own;
	/*
	 * If `old` is in use, a signal handler interrupted a hit and called fork or trapprof_start.
	 * That hit resumes when the handler returns, so leave `old` to it and take another state.
	 */
	const bool is_in_use = old != NULL && old->entered_at != 0;

	/* After a fork `old` has the parent thread's id, so a new thread may have claimed it. */
	if (old != NULL && !COMPARE_AND_SWAP(old->tid, this_thread()->tid, is_in_use ? 0 : tid))
		old = NULL;
	struct thread_state *thread = old != NULL && !is_in_use ? old : claim_ended(tid);

	if (thread == NULL)
		thread = new_thread_state(tid);
	if (thread != NULL && thread != old)
		thread->pending_count = 0;
	this_thread()->own = thread;
	this_thread()->tid = tid;
	this_thread()->process = thread != NULL && reset(thread, process) ? process : NULL;
	if (this_thread()->process == NULL)
		return NULL;
	if (old != NULL && is_in_use)
		inherit_withins(thread, old);
	return thread;
}

static struct thread_state *acquire_nested(struct thread_state *outer)
{
	if (outer->nested == NULL)
		outer->nested = new_thread_state(0);
	if (outer->nested == NULL)
		return NULL;
	outer->nested->outer = outer;
	return reset(outer->nested, outer->process) ? outer->nested : NULL;
}

/* Blocks signals, since a hit in a handler would find the state half set up. */
struct thread_state *thread_acquire(struct process_state *process, struct thread_state *outer)
{
	const uint64_t held = signals_hold();

	/* A sandbox's SIGSYS handler may still run, for a system call of ours. */
	this_thread()->ignoring++;
	ancestors_update(process, thread_registry_at, thread_registry_count());
	struct thread_state *thread = outer != NULL ? acquire_nested(outer) : acquire(process);

	this_thread()->ignoring--;
	signals_release(held);
	return thread;
}

static struct thread_state *own_state(void)
{
	return LOAD_ACQUIRE(session.is_on) && this_thread()->process != NULL &&
			       this_thread()->process == LOAD_ACQUIRE(session_page.process) &&
			       this_thread()->own->process == this_thread()->process
		       ? this_thread()->own
		       : NULL;
}

void thread_refresh_name(void)
{
	if (own_state() != NULL)
		thread_read_name(this_thread()->own);
}

void thread_hit_counts(uint64_t *hits, uint64_t *bytes)
{
	*hits = 0;
	*bytes = 0;
	for (const struct thread_state *thread = own_state(); thread != NULL;
	     thread = has_current_nested(thread) ? thread->nested : NULL) {
		sum_hits(thread, hits, bytes);
		*hits -= thread->inherited_hits;
		*bytes -= thread->inherited_bytes;
	}
}
