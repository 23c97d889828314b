/* The general hit: any actions, at any function, under any engine. */
#include "arch/vector_state.h"
#include "heap/account.h"
#include "hit/entry.h"
#include "hit/periodic.h"
#include "unwind/thunks.h"

#include "base/hit_path.h"

#ifdef __x86_64__
#define MOST_POPPED_WORDS 0
#else
/* An i386 function may pop its arguments, or the address of the struct that it returns. */
#define MOST_POPPED_WORDS 64
#endif

struct tick_clock tick_clock;

struct hook_call {
	const struct target *target;
	const struct registers *at_entry;
};

RARE static void abandon(struct recorder *recorder, const struct open_call *call)
{
	recorder->has_left_calls = true;
	if (rule_counts_calls(call->action->kind))
		recorder->actions[call->action->index].running--;
	else if (call->action->kind == RULE_WITHIN)
		recorder->open_withins--;
	else
		allocator_abandon(recorder, call);
}

/* Calls below `limit` were left by an exception or a longjmp, unless they are a fiber's. */
ALWAYS_INLINE bool is_over(const struct recorder *recorder, const struct open_call *call,
			   const uintptr_t *limit)
{
	const struct stack_memory *memory = &recorder->walker.memory;

	return UNLIKELY(call->mark.slot < limit) &&
	       (call->mark.slot + 1 == limit ||
		(stack_memory_known(memory, (uintptr_t)call->mark.slot) &&
		 stack_memory_known(memory, (uintptr_t)limit)));
}

ALWAYS_INLINE void drop_calls_left(struct recorder *recorder, const uintptr_t *slot)
{
	if (recorder->open_count == 0)
		return;
	/* A thunk in the slot means a tail call, and the calls that share it go on. */
	const uintptr_t *limit = thunks_hold(*slot) ? slot : slot + 1;

	while (recorder->open_count > 0 &&
	       is_over(recorder, &recorder->open_calls[recorder->open_count - 1], limit))
		abandon(recorder, &recorder->open_calls[--recorder->open_count]);
}

static void enter_within(struct entry *entry, const struct action *action)
{
	if (!open_calls_search_within(entry->recorder, entry->frame) &&
	    open_calls_reserve(entry, action) != NULL) {
		entry->recorder->open_withins++;
		open_calls_commit(entry->recorder);
	}
	if (!LOAD(run.has_been_within)) {
		PUBLISH(run.has_been_within, true);
		run_note_if_on();
	}
}

static void enter_start_at(void)
{
	if (LOAD(run.has_started_at) || EXCHANGE(run.has_started_at, true))
		return;
	__atomic_fetch_and(&run.paused, ~PAUSE_TOGGLED, __ATOMIC_SEQ_CST);
	run_note_if_on();
}

/* The actions that open a window come first, so that their own function is inside it. */
ALWAYS_INLINE void run_actions(struct entry *entry, const struct action *action)
{
	for (; action != NULL && UNLIKELY(action->kind >= RULE_WITHIN); action = action->next)
		if (action->kind == RULE_WITHIN)
			enter_within(entry, action);
		else
			enter_start_at();
	entry->is_recording = action != NULL && open_calls_allow(entry->recorder, entry->frame);
	for (; action != NULL; action = action->next) {
		if (!rule_counts_calls(action->kind))
			allocator_enter(entry, action);
		else if (!entry->is_recording)
			continue;
		else if (action->is_timed)
			calls_begin_timed(entry, action);
		else
			(void)calls_count(entry, action);
	}
}

RARE static void tally_actions(const struct registers *at_entry, const struct action *action,
			       enum absence why)
{
	for (; action != NULL; action = action->next) {
		if (action->kind >= RULE_WITHIN)
			continue;
		if (!rule_counts_calls(action->kind))
			allocator_tally(at_entry, action, why);
		else if (LOAD(run.paused) == 0)
			action_tally(action->record, why, 0);
	}
}

static void call_hooks(void *context)
{
	const struct hook_call *call = context;

	call->target->run_hooks(call->target, call->at_entry);
}

RARE static void enter_hooks(struct registers *at_entry, const struct target *target)
{
	at_entry->value[CPU_PC] = target->probe.address;
	if (this_thread.ignoring == 0)
		vector_state_keep(call_hooks, &(struct hook_call){target, at_entry});
}

bool dispatch_locked(const struct registers *at_entry, const struct action *actions,
		     struct recorder *recorder, uint64_t ticks)
{
	const struct short_frame frame = frame_at_entry(at_entry);
	struct entry entry = {
		.recorder = recorder, .registers = at_entry, .frame = frame, .ticks = ticks};

	(void)stack_memory_is_own(&recorder->walker.memory, (uintptr_t)frame.slot);
	drop_calls_left(recorder, frame.slot);
	run_actions(&entry, actions);
	if (UNLIKELY(recorder->until_chores < 0))
		chores_do(recorder);
	if (ticks != 0)
		(void)calls_discount_entry(&recorder->clock, ticks);
	recorder_unlock(recorder);
	return entry.is_diverted;
}

ALWAYS_INLINE bool enter_actions(const struct registers *at_entry, const struct action *actions)
{
	const uint64_t ticks = run.is_timed ? clock_ticks() : 0;
	const struct short_frame frame = frame_at_entry(at_entry);
	enum absence why;
	struct recorder *recorder = recorder_get(frame, &why);

	if (UNLIKELY(recorder == NULL)) {
		tally_actions(at_entry, actions, why);
		return false;
	}
	recorder_lock(recorder, frame.slot);
	return dispatch_locked(at_entry, actions, recorder, ticks);
}

bool dispatch_enter(struct registers *at_entry, const struct target *target)
{
	const struct action *actions = LOAD(target->actions);
	const bool is_diverted = actions != NULL && enter_actions(at_entry, actions);

	/* Last, so that a call of _exit or execve is counted before its hook closes the profile. */
	if (UNLIKELY(target->run_hooks != NULL))
		enter_hooks(at_entry, target);
	return is_diverted;
}

void dispatch_trap(struct probe *probe, ucontext_t *context)
{
	struct registers at_entry;

	registers_from_context(&at_entry, context);
	(void)dispatch_enter(&at_entry, CONTAINER_OF(probe, struct target, probe));
}

ALWAYS_INLINE void finish(struct recorder *recorder, const struct open_call *call,
			  uintptr_t returned, uint64_t ticks)
{
	if (rule_counts_calls(call->action->kind))
		calls_end_timed(recorder, call->action, &call->timing, ticks);
	else if (call->action->kind == RULE_WITHIN)
		recorder->open_withins--;
	else
		allocator_leave(recorder, call, returned);
}

/* Where the returning call's own entries have their slot, or NULL if they are lost. */
RARE static const uintptr_t *find_slot(const struct recorder *recorder, struct call_mark mark)
{
	const uintptr_t *nearest = NULL;

	for (size_t i = recorder->open_count; i-- > 0 && nearest != mark.slot;) {
		const struct call_mark open = recorder->open_calls[i].mark;

		if (open.value == mark.value && open.slot <= mark.slot && open.slot > nearest &&
		    mark.slot - open.slot <= MOST_POPPED_WORDS)
			nearest = open.slot;
	}
	return nearest;
}

/* Other calls lie on top: ones that were left, and ones of fibers that are still to return. */
RARE static void return_out_of_order(struct recorder *recorder, struct call_mark mark,
				     uintptr_t returned, uint64_t ticks)
{
	struct open_call *calls = recorder->open_calls;
	const uintptr_t *slot = find_slot(recorder, mark);
	size_t kept = recorder->open_count;
	bool was_found = false;
	size_t i;

	if (slot == NULL) {
		allocator_count_lost(mark.value, returned);
		return;
	}
	for (i = kept; i > 0 && (!was_found || calls[i - 1].mark.slot == slot); i--) {
		const struct open_call *call = &calls[i - 1];

		if (call->mark.slot == slot && call->mark.value == mark.value) {
			was_found = true;
			finish(recorder, call, returned, ticks);
		} else if (is_over(recorder, call, slot + 1)) {
			abandon(recorder, call);
		} else {
			calls[--kept] = *call;
		}
	}
	__builtin_memmove(&calls[i], &calls[kept], (recorder->open_count - kept) * sizeof(*calls));
	recorder->open_count -= kept - i;
}

ALWAYS_INLINE bool is_on_top(const struct recorder *recorder, struct call_mark mark)
{
	if (recorder->open_count == 0)
		return false;
	const struct call_mark top = recorder->open_calls[recorder->open_count - 1].mark;

	return top.slot == mark.slot && top.value == mark.value;
}

void dispatch_any_return(const uintptr_t *slot, uintptr_t bp, uintptr_t returned, uint64_t ticks)
{
	const struct call_mark mark = {slot, thunk_return_point(*slot)};
	enum absence why;
	struct recorder *recorder = recorder_get((struct short_frame){slot, bp}, &why);

	if (UNLIKELY(recorder == NULL))
		return;
	recorder_lock(recorder, slot);
	if (UNLIKELY(!is_on_top(recorder, mark)))
		return_out_of_order(recorder, mark, returned, ticks);
	while (is_on_top(recorder, mark))
		finish(recorder, &recorder->open_calls[--recorder->open_count], returned, ticks);
	recorder->clock.overhead += tick_clock.outer_cost;
	chores_and_unlock(recorder);
}
