/* The general entry: carries out any actions and hooks, at any function, under any engine. */
#include "arch/vector_state.h"
#include "hit/alloc_generic.h"
#include "hit/call_clauses.h"
#include "hit/calls.h"
#include "hit/entry.h"
#include "hit/failed_exec.h"
#include "hit/periodic.h"
#include "hit/probe_state.h"
#include "unwind/thunks.h"

#include "base/hit_path.h"

struct hook_call {
	const struct probe_state *state;
	const struct registers *at_entry;
};

COLD static void abandon(struct thread_state *thread, const struct pending_return *call)
{
	thread->has_left_calls = true;
	if (rule_counts_calls(call->action->kind))
		thread->actions[call->action->index].running--;
	else if (call->action->kind == RULE_WITHIN)
		thread->pending_withins--;
	else
		allocator_abandon(thread, call);
}

/* A call whose slot is below `limit` on the same stack was left by an exception or longjmp. */
ALWAYS_INLINE bool is_over(const struct thread_state *thread, const struct pending_return *call,
			   const uintptr_t *limit)
{
	const struct stack_memory *memory = &thread->walker.memory;

	return UNLIKELY(call->mark.return_slot < limit) &&
	       (call->mark.return_slot + 1 == limit ||
		(stack_memory_known(memory, (uintptr_t)call->mark.return_slot) &&
		 stack_memory_known(memory, (uintptr_t)limit)));
}

ALWAYS_INLINE void drop_calls_left(struct thread_state *thread, const uintptr_t *return_slot)
{
	if (thread->pending_count == 0)
		return;
	/* A thunk in the slot means a tail call, and the calls that share it go on. */
	const uintptr_t *limit = thunks_hold(*return_slot) ? return_slot : return_slot + 1;

	while (thread->pending_count > 0 &&
	       is_over(thread, &thread->pending[thread->pending_count - 1], limit))
		abandon(thread, &thread->pending[--thread->pending_count]);
}

static void enter_within(struct hit *hit, const struct action *action)
{
	if (!pending_is_within(hit->thread, hit->frame) && pending_reserve(hit, action) != NULL) {
		hit->thread->pending_withins++;
		pending_commit(hit->thread);
	}
	if (!LOAD_ACQUIRE(session.has_been_within)) {
		STORE_RELEASE(session.has_been_within, true);
		session_mark_if_recording();
	}
}

static void enter_start_at(void)
{
	if (LOAD_ACQUIRE(session.has_started_at) || EXCHANGE(session.has_started_at, true))
		return;
	__atomic_fetch_and(&session.paused, ~PAUSE_TOGGLED, __ATOMIC_SEQ_CST);
	session_mark_if_recording();
}

/* The actions that open a window come first, so that their own function is inside it. */
ALWAYS_INLINE void run_actions(struct hit *hit, const struct action *action)
{
	for (; action != NULL && UNLIKELY(rule_opens_window(action->kind)); action = action->next)
		if (action->kind == RULE_WITHIN)
			enter_within(hit, action);
		else
			enter_start_at();
	hit->is_recording = action != NULL && thread_is_recording(hit->thread, hit->frame);
	for (; action != NULL; action = action->next) {
		if (!rule_counts_calls(action->kind))
			allocator_enter(hit, action);
		else if (!hit->is_recording)
			continue;
		else if (action->clauses != NULL)
			call_clauses_enter(hit, action);
		else if (action->is_timed)
			calls_begin_timed(hit, action);
		else
			(void)record_call(hit, action, ACCOUNT_SLOW);
	}
}

COLD static void count_missed_actions(const struct registers *at_entry, const struct action *action,
				      enum drop_reason why)
{
	for (; action != NULL; action = action->next) {
		if (rule_opens_window(action->kind))
			continue;
		if (!rule_counts_calls(action->kind))
			allocator_count_missed(at_entry, action, why);
		else
			count_missed_hit(action, why, 0);
	}
}

static void call_hooks(void *context)
{
	const struct hook_call *call = context;

	call->state->run_hooks(call->state, call->at_entry);
}

COLD static void enter_hooks(struct registers *at_entry, const struct probe_state *state)
{
	at_entry->value[CPU_PC] = state->probe.address;
	if (this_thread()->ignoring == 0)
		vector_state_keep(call_hooks, &(struct hook_call){state, at_entry});
}

bool dispatch_entered(const struct registers *at_entry, const struct action *actions,
		      struct thread_state *thread, uint64_t ticks)
{
	const struct frame_cursor frame = frame_at_entry(at_entry);
	struct hit hit = {.thread = thread, .registers = at_entry, .frame = frame, .ticks = ticks};

	(void)stack_memory_is_own(&thread->walker.memory, (uintptr_t)frame.return_slot);
	drop_calls_left(thread, frame.return_slot);
	run_actions(&hit, actions);
	if (UNLIKELY(thread->ticker < 0))
		periodic_run(thread);
	if (ticks != 0)
		(void)calls_discount_entry(&thread->clock, ticks, tick_clock.general);
	thread_leave(thread);
	return hit.is_diverted;
}

ALWAYS_INLINE bool enter_actions(const struct registers *at_entry, const struct action *actions)
{
	const uint64_t ticks = session.is_timed ? clock_ticks() : 0;
	const struct frame_cursor frame = frame_at_entry(at_entry);
	enum drop_reason why;
	struct thread_state *thread = thread_current(frame, &why);

	if (UNLIKELY(thread == NULL)) {
		count_missed_actions(at_entry, actions, why);
		return false;
	}
	thread_enter(thread, frame.return_slot);
	return dispatch_entered(at_entry, actions, thread, ticks);
}

bool dispatch_enter(struct registers *at_entry, const struct probe_state *state)
{
	const struct action *actions = LOAD_ACQUIRE(state->actions);
	const bool is_diverted = actions != NULL && enter_actions(at_entry, actions);

	/* Last, so that a call of _exit or execve is counted before its hook closes the profile. */
	if (UNLIKELY(state->run_hooks != NULL))
		enter_hooks(at_entry, state);
	return is_diverted;
}

void dispatch_trap(struct probe *probe, ucontext_t *context)
{
	struct registers at_entry;

	registers_from_context(&at_entry, context);
	(void)dispatch_enter(&at_entry, CONTAINER_OF(probe, struct probe_state, probe));
}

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
			allocator_count_lost(mark.value, returned);
		return;
	}
	for (i = kept; i > 0 && (!was_found || calls[i - 1].mark.return_slot == return_slot); i--) {
		const struct pending_return *call = &calls[i - 1];

		if (call->mark.return_slot == return_slot && call->mark.value == mark.value) {
			was_found = true;
			finish(thread, call, returned, ticks);
		} else if (is_over(thread, call, return_slot + 1)) {
			abandon(thread, call);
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
	struct thread_state *thread = thread_current((struct frame_cursor){return_slot, bp}, &why);

	if (UNLIKELY(thread == NULL))
		return;
	thread_enter(thread, return_slot);
	/* A timed call adds its own cost. An allocator's return must leave the times too. */
	if (is_on_top(thread, mark) && !thread->pending[thread->pending_count - 1].action->is_timed)
		thread->clock.overhead += tick_clock.general.outer;
	if (UNLIKELY(!is_on_top(thread, mark)))
		return_out_of_order(thread, mark, returned, ticks);
	while (is_on_top(thread, mark))
		finish(thread, &thread->pending[--thread->pending_count], returned, ticks);
	periodic_run_and_leave(thread);
}
