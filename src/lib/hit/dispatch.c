/* The general entry: carries out any actions and hooks, at any function, under any engine. */
#include "arch/vector_state.h"
#include "hit/alloc_generic.h"
#include "hit/call_clauses.h"
#include "hit/calls.h"
#include "hit/entry.h"
#include "hit/left_calls.h"
#include "hit/periodic.h"
#include "hit/probe_state.h"
#include "writer/bus_error.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

struct hook_call {
	const struct probe_state *state;
	const struct registers *at_entry;
};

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
	(void)EXCHANGE(session.skips_allocators, false);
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
			calls_begin_timed(hit, action, tick_clock.general);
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
	struct store *store = LOAD_ACQUIRE(record_store);

	/* The process may have been idle while someone overwrote the file. */
	if (store != NULL)
		store_check(store);
	call->state->run_hooks(call->state, call->at_entry);
}

COLD static void enter_hooks(struct registers *at_entry, const struct probe_state *state)
{
	at_entry->value[CPU_PC] = state->probe.address;
	if (state->light_hook != NULL)
		state->light_hook(at_entry);
	if (state->hooks[0] == NULL || this_thread()->ignoring != 0)
		return;
	bus_error_unblock(&this_thread()->bus_mask);
	vector_state_keep(call_hooks, &(struct hook_call){state, at_entry});
}

static bool dispatch_entered(const struct registers *at_entry, const struct action *actions,
			     struct thread_state *thread, uint64_t ticks)
{
	const struct frame_cursor frame = frame_at_entry(at_entry);
	struct hit hit = {.thread = thread, .registers = at_entry, .frame = frame, .ticks = ticks};

	returns_begin_hit(&hit);
	run_actions(&hit, actions);
	if (UNLIKELY(thread->ticker < 0))
		periodic_run(thread);
	if (ticks != 0)
		calls_discount_entry(&thread->clock, ticks, tick_clock.general);
	thread_leave(thread);
	return hit.is_diverted;
}

ALWAYS_INLINE bool enter_actions(const struct registers *at_entry, const struct action *actions)
{
	const uint64_t ticks = session.is_timed ? clock_ticks() : 0;
	const struct frame_cursor frame = frame_at_entry(at_entry);
	enum drop_reason why;
	struct thread_state *thread = thread_enter_current(frame, &why);

	if (UNLIKELY(thread == NULL)) {
		count_missed_actions(at_entry, actions, why);
		return false;
	}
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
	/* A hook may have replaced an argument. */
	if (UNLIKELY(CONTAINER_OF(probe, struct probe_state, probe)->run_hooks != NULL))
		for (enum cpu_register i = 0; i < CPU_REGISTERS; i++)
			*context_register(context, i) = (greg_t)at_entry.value[i];
}
