/* Matches the returns that thunks report with a thread's pending entries. */
#include "hit/alloc_generic.h"
#include "hit/call_clauses.h"
#include "hit/calls.h"
#include "hit/entry.h"
#include "hit/failed_exec.h"
#include "hit/left_calls.h"
#include "hit/periodic.h"
#include "thread/parked_returns.h"

#include "base/hit_path.h"

/* A list this short is searched quickly enough. */
#define PARK_ABOVE 32

ALWAYS_INLINE void finish(struct thread_state *thread, const struct pending_return *call,
			  uintptr_t returned, uint64_t ticks)
{
	if (rule_counts_calls(call->action->kind) && call->action->clauses != NULL)
		call_clauses_leave(thread, call, returned, ticks);
	else if (rule_counts_calls(call->action->kind))
		record_return(thread, call->action, &call->timing, ticks, ACCOUNT_SLOW);
	else if (call->action->kind == RULE_WITHIN)
		thread->pending_withins--;
	else
		allocator_leave(thread, call, returned);
}

/* The slot that the returning call's entries were made with, or NULL if there are none. */
COLD static const uintptr_t *find_slot(const struct thread_state *thread, struct call_mark mark)
{
	const uintptr_t *nearest = NULL;

	for (size_t i = thread->pending_count; i-- > 0 && nearest != mark.return_slot;) {
		const struct call_mark open = thread->pending[i].mark;

		if (open.value == mark.value && open.return_slot <= mark.return_slot &&
		    open.return_slot > nearest &&
		    mark.return_slot - open.return_slot <= CPU_MAX_POPPED_WORDS)
			nearest = open.return_slot;
	}
	return nearest;
}

/* The list is searched for the other kinds, and for those on the thread's own stack. */
static bool may_park(const struct thread_state *thread, const struct pending_return *call)
{
	return rule_counts_calls(call->action->kind) &&
	       !stack_memory_known(&thread->walker.memory, (uintptr_t)call->mark.return_slot);
}

/* Moves the timed calls of fibers out of the list. Each entry is so moved once for each switch. */
static void park_fibers(struct thread_state *thread)
{
	const size_t count = thread->pending_count;
	const uintptr_t *previous_slot = NULL;
	struct pending_return stale;
	size_t kept = 0;

	/* If a signal handler leaves this by longjmp, entries are lost, but none is there twice. */
	thread->pending_count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct pending_return *call = &thread->pending[i];
		const uintptr_t *slot = call->mark.return_slot;

		/* An older entry at this slot is of a fiber that never ended, whose stack was
		 * reused. */
		while (may_park(thread, call) && slot != previous_slot &&
		       parked_take(thread, slot, &stale))
			returns_abandon(thread, &stale);
		previous_slot = slot;
		if (!may_park(thread, call) || !parked_add(thread, call))
			thread->pending[kept++] = *call;
	}
	thread->pending_count = kept;
}

/* Finishes the returning call's parked entries, newest first. Returns whether it had any. */
static bool finish_parked(struct thread_state *thread, const uintptr_t *slot, uintptr_t thunk,
			  uintptr_t returned, uint64_t ticks)
{
	const size_t first = thread->pending_count;
	struct pending_return call;

	while (parked_take(thread, slot, &call)) {
		if (call.mark.value == thunk && pending_make_room(thread, call.action, NULL))
			thread->pending[thread->pending_count++] = call;
		else
			returns_abandon(thread, &call);
	}
	const bool was_found = thread->pending_count > first;

	while (thread->pending_count > first)
		finish(thread, &thread->pending[--thread->pending_count], returned, ticks);
	return was_found;
}

/* For a call whose entries are not in the list. */
static void return_from_parked(struct thread_state *thread, struct call_mark mark,
			       uintptr_t returned, uint64_t ticks)
{
	for (size_t popped = 0; thread->parked.count != 0 && popped <= CPU_MAX_POPPED_WORDS;
	     popped++)
		if (parked_has(thread, (struct call_mark){mark.return_slot - popped, mark.value}) &&
		    finish_parked(thread, mark.return_slot - popped, mark.value, returned, ticks))
			return;
	allocator_count_lost(mark.value, returned);
}

/* The newest entry is another call's: one that was left by longjmp, or a suspended fiber's. */
COLD static void return_out_of_order(struct thread_state *thread, struct call_mark mark,
				     uintptr_t returned, uint64_t ticks)
{
	struct pending_return *calls = thread->pending;
	const uintptr_t *return_slot = find_slot(thread, mark);
	size_t kept = thread->pending_count;
	bool was_found = false;
	size_t i;

	if (return_slot == NULL) {
		if (!failed_exec_returned(mark.return_slot))
			return_from_parked(thread, mark, returned, ticks);
		return;
	}
	for (i = kept; i > 0 && (!was_found || calls[i - 1].mark.return_slot == return_slot); i--) {
		const struct pending_return *call = &calls[i - 1];

		if (call->mark.return_slot == return_slot && call->mark.value == mark.value) {
			was_found = true;
			finish(thread, call, returned, ticks);
		} else if (return_is_over(thread, call, return_slot + 1)) {
			returns_abandon(thread, call);
		} else {
			calls[--kept] = *call;
		}
	}
	__builtin_memmove(&calls[i], &calls[kept], (thread->pending_count - kept) * sizeof(*calls));
	thread->pending_count -= kept - i;
}

ALWAYS_INLINE bool is_on_top(const struct thread_state *thread, struct call_mark mark)
{
	if (thread->pending_count == 0)
		return false;
	const struct call_mark top = thread->pending[thread->pending_count - 1].mark;

	return top.return_slot == mark.return_slot && top.value == mark.value;
}

void dispatch_return_slow(const uintptr_t *return_slot, uintptr_t bp, uintptr_t returned,
			  uint64_t ticks)
{
	const struct call_mark mark = {return_slot, thunk_return_point(*return_slot)};
	enum drop_reason why;

	if (ticks == 0 && session.is_timed)
		ticks = clock_ticks();

	struct thread_state *thread =
		thread_enter_current((struct frame_cursor){return_slot, bp}, &why);

	if (UNLIKELY(thread == NULL))
		return;
	/* A timed call adds its own cost. An allocator's return must leave the times too. */
	if (is_on_top(thread, mark) && !thread->pending[thread->pending_count - 1].action->is_timed)
		thread->clock.overhead += tick_clock.general.outer;
	if (UNLIKELY(!is_on_top(thread, mark))) {
		return_out_of_order(thread, mark, returned, ticks);
		if (thread->pending_count > PARK_ABOVE)
			park_fibers(thread);
	}
	while (is_on_top(thread, mark))
		finish(thread, &thread->pending[--thread->pending_count], returned, ticks);
	periodic_run_and_leave(thread);
}
