#include "thread/pending_returns.h"

#include "modules/eh_frame.h"
#include "os/syscall.h"

#include "base/hit_path.h"

#define OPEN_CALL_LIMIT ((size_t)1 << 20)
/* Functions that call each other by tail calls can do so for ever, on one return address. */
#define TAIL_CALL_LIMIT 64

RARE static bool grow(struct recorder *recorder)
{
	struct open_call *old = recorder->open_calls;
	const size_t old_capacity = recorder->open_capacity;
	const size_t capacity = MAX_OF(4 * old_capacity, 64);
	struct open_call *calls =
		capacity <= OPEN_CALL_LIMIT ? sys_map_staggered(capacity * sizeof(*calls)) : NULL;

	if (calls == NULL) {
		run_warn(WARN_TOO_MANY_OPEN_CALLS);
		return false;
	}
	__builtin_memcpy(calls, old, old_capacity * sizeof(*calls));
	recorder->open_calls = calls;
	SIGNAL_FENCE();
	recorder->open_capacity = capacity;
	sys_unmap(old, old_capacity * sizeof(*calls));
	return true;
}

static bool ends_long_chain(const struct recorder *recorder, const uintptr_t *slot)
{
	return recorder->open_count >= TAIL_CALL_LIMIT &&
	       recorder->open_calls[recorder->open_count - TAIL_CALL_LIMIT].mark.slot == slot;
}

bool open_calls_make_room(struct recorder *recorder, const struct action *action,
			  const uintptr_t *slot)
{
	/* --within can do without the return: the walk tells whether the call still runs. */
	return (!action->keeps_return || action->kind == RULE_WITHIN) &&
	       !(action->is_timed && ends_long_chain(recorder, slot)) &&
	       (recorder->open_count < recorder->open_capacity || grow(recorder));
}

static bool has_unwind_rules(uintptr_t pc)
{
	const struct module *module = module_at(pc - 1);
	struct fde fde;

	/* A signal handler or a fiber may return to the very start of a function. */
	return module != NULL &&
	       (eh_frame_find(module, pc - 1, &fde) || eh_frame_find(module, pc, &fde));
}

/* An engine such as V8 has code without unwind rules, and reads its return addresses itself. */
static bool may_be_engine(const struct action *action, uintptr_t return_address)
{
	const struct module *module = module_at(return_address - 1);

	if (has_unwind_rules(return_address))
		return false;
	if (action->is_timed)
		return true;
	/* The shipped allocators never look back, and some programs have no rules at all. */
	return action->rule->shipped_set == NULL &&
	       (module == NULL ||
		(module == module_at(action->function) && has_unwind_rules(action->function)));
}

RARE bool open_calls_first_return(const struct action *action, uintptr_t return_address,
				  uintptr_t *thunk)
{
	if (may_be_engine(action, return_address)) {
		if (!action->is_timed)
			run_warn(action->kind == RULE_WITHIN ? WARN_ENGINE_WITHIN
							     : WARN_ENGINE_ALLOCATES);
		return action->kind == RULE_WITHIN;
	}
	*thunk = thunk_make(return_address);
	if (*thunk == 0)
		run_warn(WARN_NO_THUNK);
	return *thunk != 0;
}

enum mark_state {
	MARK_RUNNING,     /* this hit is inside that call */
	MARK_INTERRUPTED, /* this hit is in a signal handler, perhaps inside that call */
	MARK_ELSEWHERE,   /* that call is on another stack */
	MARK_STALE,       /* it was left by an exception or a longjmp */
};

/* `is_wrapper` if the call was to one of our C wrappers, and its return is not diverted. */
static enum mark_state judge(struct recorder *recorder, struct short_frame frame,
			     struct call_mark mark, bool is_wrapper)
{
	struct stack_memory *memory = &recorder->walker.memory;
	const bool is_on_own_stack = stack_memory_is_own(memory, (uintptr_t)mark.slot);

	if (is_on_own_stack && *mark.slot != mark.value)
		return MARK_STALE;
	switch (sites_search(memory, frame, mark.slot)) {
	case SEARCH_MET:
		return !is_wrapper && *mark.slot == mark.value ? MARK_RUNNING : MARK_STALE;
	case SEARCH_MET_ABOVE_OURS:
		return *mark.slot == mark.value ? MARK_RUNNING : MARK_STALE;
	case SEARCH_SIGNAL:
		return MARK_INTERRUPTED;
	case SEARCH_UNSURE:
		/* Code without unwind rules: the return address in its place has to do. */
		if (mark.slot > frame.slot &&
		    is_on_own_stack == stack_memory_known(memory, (uintptr_t)frame.slot) &&
		    sys_readable((uintptr_t)mark.slot) && *mark.slot == mark.value)
			return MARK_RUNNING;
		return MARK_ELSEWHERE;
	default:
		return is_on_own_stack && stack_memory_known(memory, (uintptr_t)frame.slot)
			       ? MARK_STALE
			       : MARK_ELSEWHERE;
	}
}

bool open_calls_search_within(struct recorder *recorder, struct short_frame frame)
{
	for (const struct recorder *outer = recorder->outer; outer != NULL; outer = outer->outer)
		if (outer->open_withins > 0)
			return true;
	for (size_t i = recorder->open_withins > 0 ? recorder->open_count : 0; i-- > 0;) {
		const struct open_call *call = &recorder->open_calls[i];

		if (call->action->kind == RULE_WITHIN &&
		    judge(recorder, frame, call->mark, false) <= MARK_INTERRUPTED)
			return true;
	}
	return false;
}

bool open_calls_search_heap(struct recorder *recorder, struct short_frame frame, size_t heap)
{
	struct heap_share *share = &recorder->heaps[heap];
	uint32_t left = share->open_calls;

	if (share->wrapped.slot != NULL) {
		const enum mark_state state = judge(recorder, frame, share->wrapped, true);

		if (state == MARK_RUNNING)
			return true;
		if (state == MARK_STALE)
			share->wrapped.slot = NULL;
	}
	for (size_t i = recorder->open_count; left > 0 && i-- > 0;) {
		const struct open_call *call = &recorder->open_calls[i];

		if (!rule_allocates(call->action->kind) || call->action->heap != heap)
			continue;
		if (judge(recorder, frame, call->mark, false) == MARK_RUNNING)
			return true;
		left--;
	}
	return false;
}
