#include "thread/pending_returns.h"

#include "modules/eh_frame.h"
#include "os/vm.h"
#include "unwind/x86/code_bytes.h"

#include "base/hit_path.h"

#define MAX_PENDING_RETURNS ((size_t)1 << 20)
/* Functions that call each other by tail calls can do so for ever, on one return address. */
#define TAIL_CALL_LIMIT 64

COLD static bool grow(struct thread_state *thread)
{
	struct pending_return *old = thread->pending;
	const size_t old_capacity = thread->pending_capacity;
	const size_t capacity = MAX_OF(4 * old_capacity, 64);
	struct pending_return *calls = capacity <= MAX_PENDING_RETURNS
					       ? vm_map_staggered(capacity * sizeof(*calls))
					       : NULL;

	if (calls == NULL) {
		session_warn(WARN_TOO_MANY_PENDING);
		return false;
	}
	__builtin_memcpy(calls, old, old_capacity * sizeof(*calls));
	thread->pending = calls;
	SIGNAL_FENCE();
	thread->pending_capacity = capacity;
	vm_unmap(old, old_capacity * sizeof(*calls));
	return true;
}

static bool ends_long_chain(const struct thread_state *thread, const uintptr_t *return_slot)
{
	return thread->pending_count >= TAIL_CALL_LIMIT &&
	       thread->pending[thread->pending_count - TAIL_CALL_LIMIT].mark.return_slot ==
		       return_slot;
}

bool pending_make_room(struct thread_state *thread, const struct action *action,
		       const uintptr_t *return_slot)
{
	/* --within can do without the return: the walk tells whether the call still runs. */
	return (!action->keeps_return || action->kind == RULE_WITHIN) &&
	       !(rule_counts_calls(action->kind) && ends_long_chain(thread, return_slot)) &&
	       (thread->pending_count < thread->pending_capacity || grow(thread));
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

	if (action->trusts_callers || has_unwind_rules(return_address))
		return false;
	/* musl has no rules either, and calls main, threads and comparisons. */
	if (module != NULL && module->is_libc && !module->is_static)
		return false;
	if (rule_counts_calls(action->kind))
		return true;
	/* No shipped allocator reads return addresses, and some programs have no rules at all. */
	return action->rule->shipped_set == NULL &&
	       (module == NULL ||
		(module == module_at(action->function) && has_unwind_rules(action->function)));
}

/* Where libgcc has no rule for a trampoline, it would find the signal's frame by the thunk's CFA.
 */
static bool is_undescribed_trampoline(uintptr_t return_address)
{
	const struct module *module = module_at(return_address - 1);
	struct fde fde;

	return (module == NULL || !eh_frame_find(module, return_address - 1, &fde)) &&
	       is_signal_trampoline(return_address);
}

COLD bool pending_first_return(const struct action *action, const uintptr_t *return_slot,
			       uintptr_t *thunk)
{
	if ((*thunk = thunk_of_frame(return_slot)) != 0)
		return true;
	if (is_undescribed_trampoline(*return_slot))
		return action->kind == RULE_WITHIN;
	if (may_be_engine(action, *return_slot)) {
		if (!rule_counts_calls(action->kind))
			session_warn(action->kind == RULE_WITHIN ? WARN_ENGINE_WITHIN
								 : WARN_ENGINE_ALLOCATES);
		return action->kind == RULE_WITHIN;
	}
	*thunk = thunk_make(return_slot);
	if (*thunk == 0)
		session_warn(WARN_NO_THUNK);
	return *thunk != 0;
}

enum mark_state {
	MARK_RUNNING,     /* this hit is inside that call */
	MARK_INTERRUPTED, /* this hit is in a signal handler, perhaps inside that call */
	MARK_ELSEWHERE,   /* that call is on another stack */
	MARK_STALE,       /* it was left by an exception or a longjmp */
};

/* `is_interceptor` if the call was to an interceptor, and its return is not diverted. */
static enum mark_state state_of_mark(struct thread_state *thread, struct frame_cursor frame,
				     struct call_mark mark, bool is_interceptor)
{
	struct stack_memory *memory = &thread->walker.memory;
	const bool is_on_own_stack = stack_memory_is_own(memory, (uintptr_t)mark.return_slot);

	if (is_on_own_stack && *mark.return_slot != mark.value)
		return MARK_STALE;
	switch (stack_search(memory, frame, mark.return_slot)) {
	case SEARCH_MET:
		return !is_interceptor && *mark.return_slot == mark.value ? MARK_RUNNING
									  : MARK_STALE;
	case SEARCH_MET_ABOVE_OURS:
		return *mark.return_slot == mark.value ? MARK_RUNNING : MARK_STALE;
	case SEARCH_SIGNAL:
		return MARK_INTERRUPTED;
	case SEARCH_UNSURE:
		/* Code without unwind rules: trust the mark if its slot still holds its value. */
		if (mark.return_slot > frame.return_slot &&
		    is_on_own_stack == stack_memory_known(memory, (uintptr_t)frame.return_slot) &&
		    vm_is_readable((uintptr_t)mark.return_slot) && *mark.return_slot == mark.value)
			return MARK_RUNNING;
		return MARK_ELSEWHERE;
	default:
		return is_on_own_stack && stack_memory_known(memory, (uintptr_t)frame.return_slot)
			       ? MARK_STALE
			       : MARK_ELSEWHERE;
	}
}

bool pending_is_within(struct thread_state *thread, struct frame_cursor frame)
{
	for (const struct thread_state *outer = thread->outer; outer != NULL; outer = outer->outer)
		if (outer->pending_withins > 0)
			return true;
	for (size_t i = thread->pending_withins > 0 ? thread->pending_count : 0; i-- > 0;) {
		const struct pending_return *call = &thread->pending[i];

		if (call->action->kind == RULE_WITHIN &&
		    state_of_mark(thread, frame, call->mark, false) <= MARK_INTERRUPTED)
			return true;
	}
	return false;
}

bool pending_is_in_allocator(struct thread_state *thread, struct frame_cursor frame, size_t heap)
{
	struct heap_local *local = thread_heap(thread, heap);
	uint32_t left = local->pending;

	if (local->intercepted.return_slot != NULL) {
		const enum mark_state state =
			state_of_mark(thread, frame, local->intercepted, true);

		if (state == MARK_RUNNING)
			return true;
		if (state == MARK_STALE)
			local->intercepted.return_slot = NULL;
	}
	for (size_t i = thread->pending_count; left > 0 && i-- > 0;) {
		const struct pending_return *call = &thread->pending[i];

		if (!rule_allocates(call->action->kind) || call->action->heap != heap)
			continue;
		if (state_of_mark(thread, frame, call->mark, false) == MARK_RUNNING)
			return true;
		left--;
	}
	return false;
}
