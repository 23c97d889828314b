/*
 * The fast entry and return of --time, for a function whose one action times it under its stack,
 * unsampled, where the clock is the cycle counter.
 *
 * Under --calls, nearly every call is made by the function of the newest pending return. No frame
 * above that function can change while it runs, so the call's stack is its stack and one frame.
 */
#include "hit/call_clauses.h"
#include "hit/calls.h"
#include "hit/entry.h"
#include "hit/left_calls.h"
#include "hit/periodic.h"
#include "hit/probe_state.h"
#include "hit/timed_sites.h"
#include "os/vm.h"

#include "base/hit_path.h"

#define FAST_COST_WINDOW 16U
#define FAST_COST_SPACING 64U
/* A recursion's frames are merged by function past this depth, in a tree of this many nodes. */
#define MERGING_DEPTH 4
#define MERGING_NODES 16384U

void timed_site_add(struct thread_state *thread, struct timed_site site)
{
	const uintptr_t return_address = site.return_address;

	if (UNLIKELY(thread->timed_sites == NULL) &&
	    (thread->timed_sites = vm_map(TIMED_SITES * sizeof(site))) == NULL)
		return;
	struct timed_site *entry = timed_site_at(thread, site.callers_node, return_address);

	entry->return_address = site.return_address = 0;
	site.forget_count = thread->walker.forget_count;
	SIGNAL_FENCE();
	*entry = site;
	SIGNAL_FENCE();
	entry->return_address = return_address;
}

/* A second clock reading would be much of the entry's cost, so only one entry in 64 takes it. */
ALWAYS_INLINE void discount_fast_entry(struct call_clock *clock, uint64_t ticks)
{
	const uint32_t usual = clock->fast_cost / FAST_COST_WINDOW;

	if (LIKELY(++clock->fast_entries % FAST_COST_SPACING != 0) && LIKELY(usual != 0)) {
		clock->overhead += usual + tick_clock.fast.inner - tick_clock.reading_cost;
		return;
	}
	const uint64_t cost = cpu_cycles() - ticks;
	/* Capped, so that an interrupt during this entry does not skew the average. */
	const uint32_t sample =
		(uint32_t)MIN_OF(cost, 4 * (usual != 0 ? usual : tick_clock.reading_cost + 64));

	clock->overhead += cost + tick_clock.fast.inner;
	clock->fast_cost += usual != 0 ? sample - usual : sample * FAST_COST_WINDOW;
}

/* Whether the function of `caller` makes the call itself, from a frame with that rule. */
ALWAYS_INLINE bool is_called_by(const struct thread_state *thread,
				const struct pending_return *caller, struct frame_cursor frame,
				struct compact_rule rule)
{
	const struct stack_walker *walker = &thread->walker;
	struct stack_span span = {(uintptr_t)frame.return_slot, walker->memory.high, true};

	/* Only the caller's slot is wanted. */
	rule.bp_words = 0;
	return LIKELY(stack_memory_known(&walker->memory, (uintptr_t)frame.return_slot)) &&
	       LIKELY(compact_rule_follow(rule, &span, &frame)) &&
	       LIKELY(frame.return_slot == caller->mark.return_slot) &&
	       LIKELY(*frame.return_slot == caller->mark.value) &&
	       LIKELY(caller->depth + 1U < walker->depth) &&
	       !pending_may_be_anothers(thread, caller);
}

/* Diverts the call's return, counts it, and starts its timing. */
ALWAYS_INLINE void begin_timed(struct thread_state *thread, struct pending_return *call,
			       const uintptr_t *return_slot, const struct timed_site *site,
			       uint64_t ticks)
{
	const struct action *action = site->action;

	call->mark = (struct call_mark){return_slot, site->thunk};
	*(uintptr_t *)return_slot = call->mark.value;
	call->action = action;
	call->node = site->node;
	call->depth = (uint16_t)(call[-1].depth + 1);
	call->path = RETURN_TIMED;
	calls_count(thread, site->counters);
	call->timing = calls_start_timing(thread, action, site->counters, ticks, tick_clock.fast);
	pending_commit(thread);
}

/*
 * A function that calls itself from two places has twice the stacks at each level. So for the calls
 * further in, its frame stands for the whole function. The stacks keep their depth and functions.
 */
static node_id merged_node(struct thread_state *thread, const struct timed_site *site)
{
	const struct module *module = module_at(site->return_address - 1);
	struct fde fde;

	if (module == NULL || !eh_frame_find(module, site->return_address - 1, &fde))
		return site->node;
	const profile_ref function = frame_cache_get(PC_FUNCTION, fde.start).ref;

	if (function <= SITE_UNRECORDED)
		return site->node;
	session_warn(WARN_MERGED_RECURSION);
	return cct_child(&thread->cct, site->callers_node, function);
}

/* Times a call that the newest pending return's function makes. False if it is no such call. */
ALWAYS_INLINE bool begin_at_new_site(struct thread_state *thread, const struct action *action,
				     const struct registers *at_entry, uint64_t ticks)
{
	const struct frame_cursor frame = frame_at_entry(at_entry);
	struct timed_site site = {.return_address = *frame.return_slot, .action = action};

	if (thread->pending_count == 0 || thread->pending_count == thread->pending_capacity ||
	    action->index >= thread->action_capacity)
		return false;
	struct pending_return *call = &thread->pending[thread->pending_count];
	const struct cached_frame *cached =
		frame_cache_lookup(PC_RETURN_ADDRESS, *frame.return_slot);

	if (cached == NULL || cached->ref <= SITE_UNRECORDED ||
	    !is_called_by(thread, call - 1, frame, cached->rule) ||
	    (site.thunk = thunk_known(site.return_address)) == 0)
		return false;
	site.rule = cached->rule;
	site.callers_node = call[-1].node;
	site.node = cct_child(&thread->cct, site.callers_node, cached->ref);

	const profile_ref counters = cct_counters(
		&thread->cct, site.node, (struct leaf){PROFILE_CHUNK_TIMES, action->record, 0});

	if (counters == 0)
		return false;
	site.counters = thread_item(thread, counters);
	if (UNLIKELY(thread->walker.checks_itself)) {
		begin_timed(thread, call, frame.return_slot, &site, ticks);
		stack_check(&thread->walker, &thread->cct, site.node, at_entry);
		return true;
	}
	if (thread->actions[action->index].running >= MERGING_DEPTH &&
	    thread->cct.count >= MERGING_NODES)
		site.node = merged_node(thread, &site);
	timed_site_add(thread, site);
	begin_timed(thread, call, frame.return_slot, &site, ticks);
	return true;
}

NOINLINE static bool time_call_slow(const struct registers *at_entry, const struct action *action,
				    struct thread_state *thread, uint64_t ticks)
{
	struct hit hit = {.thread = thread,
			  .registers = at_entry,
			  .frame = frame_at_entry(at_entry),
			  .is_recording = true,
			  .ticks = ticks};

	hit.is_diverted = begin_at_new_site(thread, action, at_entry, ticks);
	if (!hit.is_diverted) {
		returns_begin_hit(&hit);
		calls_begin_timed(&hit, action, tick_clock.fast);
	}
	if (UNLIKELY(thread->ticker < 0))
		periodic_run(thread);
	calls_discount_entry(&thread->clock, ticks, tick_clock.fast);
	thread_leave(thread);
	return hit.is_diverted;
}

bool dispatch_timed(struct registers *at_entry, const struct probe_state *state)
{
	const struct action *action = LOAD_ACQUIRE(state->actions);
	struct thread_state *thread = enter_if_recording(action, registers_return_slot(at_entry));

	if (UNLIKELY(thread == NULL))
		return dispatch_enter(at_entry, state);
	const struct frame_cursor frame = frame_at_entry(at_entry);

	/* The first test is of an empty list, and of a full one. */
	if (UNLIKELY(thread->pending_count - 1 >= thread->pending_capacity - 1) ||
	    UNLIKELY(thread->timed_sites == NULL) || UNLIKELY(thread->ticker <= 0))
		return time_call_slow(at_entry, action, thread, cpu_cycles());

	struct pending_return *call = &thread->pending[thread->pending_count];
	const struct timed_site *site = timed_site_at(thread, call[-1].node, *frame.return_slot);

	if (UNLIKELY(site->return_address != *frame.return_slot) ||
	    UNLIKELY(site->action != action) || UNLIKELY(site->callers_node != call[-1].node) ||
	    UNLIKELY(site->forget_count != thread->walker.forget_count) ||
	    !is_called_by(thread, call - 1, frame, site->rule))
		return time_call_slow(at_entry, action, thread, cpu_cycles());
	const uint64_t ticks = cpu_cycles();

	begin_timed(thread, call, frame.return_slot, site, ticks);
	discount_fast_entry(&thread->clock, ticks);
	thread_leave(thread);
	return true;
}

NOINLINE static void decline_return(const uintptr_t *return_slot, uintptr_t bp, uintptr_t returned,
				    uint64_t ticks, struct thread_state *thread)
{
	if (thread != NULL)
		thread_leave(thread);
	dispatch_return_slow(return_slot, bp, returned, ticks);
}

void dispatch_return(const uintptr_t *return_slot, uintptr_t bp, uintptr_t returned)
{
	if (!session.times_by_counter) {
		if (call_clauses_await_returns)
			call_clauses_return(return_slot, bp, returned);
		else
			dispatch_return_slow(return_slot, bp, returned, 0);
		return;
	}
	const uint64_t ticks = cpu_cycles();
	struct thread_state *thread = thread_enter_fast(return_slot);

	if (LIKELY(thread != NULL) && LIKELY(thread->pending_count != 0)) {
		const struct pending_return *call = &thread->pending[thread->pending_count - 1];

		if (LIKELY(call->path == RETURN_TIMED) &&
		    LIKELY(pending_is_returning(call, return_slot))) {
			thread->pending_count--;
			record_return(thread, call->action, &call->timing, ticks, ACCOUNT_FAST);
			thread_leave(thread);
			return;
		}
	}
	decline_return(return_slot, bp, returned, ticks, thread);
}
