/* Picks the cheapest entry that can carry out a probe's actions. */
#include "heap/blocks.h"
#include "hit/entry.h"
#include "hit/go_hit.h"
#include "hit/interceptors.h"
#include "hit/probe_state.h"
#include "hit/x86/layout.h"
#include "thread/thread_state.h"
#include "thread/thread_tls.h"

#define STANDARD_ARGUMENTS 3

_Static_assert(offsetof(struct probe, resume) == WORD_BYTES, "the entries rely on it");

#ifdef __x86_64__
/* False unless the operand is absent or one of the first arguments, as it stands. */
static bool argument_number(const struct operand *operand, uint8_t *number)
{
	*number = operand->kind == OPERAND_ARGUMENT ? (uint8_t)operand->value : 0;
	return operand->kind == OPERAND_NONE ||
	       (operand->kind == OPERAND_ARGUMENT && operand->value <= STANDARD_ARGUMENTS &&
		operand->width == WIDTH_WORD);
}

static bool read_signature(const struct rule *rule, struct standard_signature *signature)
{
	const struct operand *size = &rule->size;

	*signature = (struct standard_signature){0};
	if (rule->kind == RULE_FREE)
		return argument_number(&rule->pointer, &signature->pointer);
	if (size->kind == OPERAND_PRODUCT && size->width == WIDTH_WORD &&
	    argument_number(size->right, &signature->factor))
		size = size->left;
	if (rule->pool.kind != OPERAND_NONE || session.heaps[rule->heap].has_resets ||
	    !argument_number(size, &signature->size))
		return false;
	if (rule->kind == RULE_REALLOC)
		return rule->result.kind == OPERAND_NONE &&
		       argument_number(&rule->pointer, &signature->pointer);
	return rule->kind == RULE_ALLOC && argument_number(&rule->result, &signature->result);
}

#define DECLARE_ENTRY(name, signature, mode) HIDDEN entry_point hit_entry_##name;
FAST_INTERCEPTORS(DECLARE_ENTRY)
HIDDEN entry_point hit_entry_intercept_alloc_slow, hit_entry_intercept_free_slow;

static bool has_signature(const struct probe_state *state, enum signature_kind kind)
{
	const struct standard_signature compiled = signature_of(kind, state);

	return compiled.size == state->signature.size &&
	       compiled.factor == state->signature.factor &&
	       compiled.pointer == state->signature.pointer &&
	       compiled.result == state->signature.result;
}

static enum account_mode fastest_mode(const struct action *action)
{
	if (session.has_within || session.options->check_stacks || session.options->lifetimes)
		return ACCOUNT_SLOW;
	if (session.options->scan)
		return action->takes_stack && !sampling_is_on(session.allocation_sampling)
			       ? ACCOUNT_FAST | ACCOUNT_SCANNED
			       : ACCOUNT_SLOW;
	if (sampling_is_on(session.allocation_sampling))
		return ACCOUNT_FAST | ACCOUNT_SAMPLED;
	return action->takes_stack ? ACCOUNT_FAST : ACCOUNT_FAST | ACCOUNT_NO_STACK;
}

/* NULL if the probe needs an interceptor. The image has no TLS, which these entries read. */
static entry_point *sampled_entry(const struct probe_state *state, const struct action *action)
{
#ifdef MAPPED_IMAGE
	(void)state;
	(void)action;
	return NULL;
#else
	if (fastest_mode(action) != (ACCOUNT_FAST | ACCOUNT_SAMPLED) ||
	    session.allocation_sampling.bytes == 0)
		return NULL;
	if (has_signature(state, SIGNATURE_MALLOC))
		return hit_entry_sampled_malloc;
	if (has_signature(state, SIGNATURE_CALLOC))
		return hit_entry_sampled_calloc;
	if (has_signature(state, SIGNATURE_REALLOC))
		return hit_entry_sampled_realloc;
	return has_signature(state, SIGNATURE_FREE) ? hit_entry_sampled_free : NULL;
#endif
}

static entry_point *interceptor_entry(const struct probe_state *state, const struct action *action)
{
#define ROW(name, signature, mode) {hit_entry_##name, signature, mode},
	static const struct {
		entry_point *entry;
		enum signature_kind signature;
		enum account_mode mode;
	} fast[] = {FAST_INTERCEPTORS(ROW)};

	for (size_t i = 0; i < COUNT_OF(fast); i++)
		if (fast[i].mode == fastest_mode(action) && has_signature(state, fast[i].signature))
			return fast[i].entry;
	return action->kind == RULE_FREE ? hit_entry_intercept_free_slow
					 : hit_entry_intercept_alloc_slow;
}

static entry_point *entry_for_calls(struct probe_state *state, const struct action *action)
{
	if (!action->takes_stack && !action->is_timed && action->clauses == NULL) {
		state->counted_action = action->index;
		return hit_entry_stackless;
	}
	if (!action->takes_stack || sampling_is_on(action->sampling))
		return hit_entry_general;
	if (action->is_timed)
		return session.times_by_counter && !action->keeps_return && action->clauses == NULL
			       ? hit_entry_timed
			       : hit_entry_general;
	if (session.options->check_stacks)
		return hit_entry_general;
	return action->clauses != NULL ? hit_entry_clauses : hit_entry_counted;
}

static entry_point *entry_for_one(struct probe_state *state, const struct action *action)
{
	if (rule_counts_calls(action->kind))
		return session.has_within ? hit_entry_general : entry_for_calls(state, action);
	if (action->clauses != NULL)
		return hit_entry_general;
	if (!state->has_standard_abi || !read_signature(action->rule, &state->signature))
		return hit_entry_general;
	entry_point *sampled = sampled_entry(state, action);

	state->standard_slot = action->standard_slot;
	return sampled != NULL ? sampled : interceptor_entry(state, action);
}

#define HOLDS(offset, type, field) _Static_assert((offset) == offsetof(type, field), #offset)
HOLDS(PROBE_RESUME, struct probe, resume);
HOLDS(PROBE_COUNTED_ACTION, struct probe_state, counted_action);
HOLDS(SESSION_PAUSED, struct session, paused);
HOLDS(SESSION_HAS_STANDARD_BLOCKS, struct session, has_standard_blocks);
HOLDS(0, struct session_page, generation);
HOLDS(THREAD_READY, struct thread_tls, ready);
HOLDS(THREAD_GENERATION, struct thread_tls, generation);
HOLDS(STATE_ENTERED_AT, struct thread_state, entered_at);
HOLDS(STATE_TICKER, struct thread_state, ticker);
HOLDS(STATE_ACTIONS, struct thread_state, actions);
HOLDS(STATE_ACTION_CAPACITY, struct thread_state, action_capacity);
HOLDS(STATE_CALLS, struct thread_state, calls);
HOLDS(PROBE_STANDARD_SLOT, struct probe_state, standard_slot);
HOLDS(SESSION_SAMPLE_BYTES, struct session, allocation_sampling.bytes);
HOLDS(STATE_STANDARD_COUNTERS, struct thread_state, standard_counters);
HOLDS(STATE_RANDOM, struct thread_state, random);
HOLDS(STANDARD_COUNT, struct thread_state, standard_heap.count);
HOLDS(STANDARD_BYTES, struct thread_state, standard_heap.bytes);
HOLDS(STANDARD_LAST_BLOCK, struct thread_state, standard_heap.last_block);
HOLDS(STANDARD_MARK_SLOT, struct thread_state, standard_heap.intercepted.return_slot);
HOLDS(STANDARD_MARK_VALUE, struct thread_state, standard_heap.intercepted.value);
HOLDS(STANDARD_PENDING, struct thread_state, standard_heap.pending);
HOLDS(STANDARD_FAST_FILTER, struct thread_state, standard_heap.fast_filter);
HOLDS(ALLOCATIONS_BYTES, struct profile_allocations, bytes);
_Static_assert(BYTES_PER_TICK == 1 << BYTES_PER_TICK_SHIFT, "the ticks");
_Static_assert(FILTER_LOW_SHIFT == FILTER_NEIGHBOUR_BITS &&
		       FILTER_HIGH_SHIFT == FILTER_FOLDED_BITS &&
		       FILTER_MASK == FILTER_COUNTERS - 1,
	       "the filter");
_Static_assert(SAMPLING_MULTIPLIER == DRAW_MULTIPLIER && SAMPLING_INCREMENT == DRAW_INCREMENT,
	       "the draw");
HOLDS(0, struct action_local, stackless);
HOLDS(CALLS_COUNT, struct profile_calls, count);
_Static_assert(sizeof(struct action_local) == 1 << ACTION_LOCAL_SHIFT, "ACTION_LOCAL_SHIFT");
#else
static entry_point *entry_for_one(struct probe_state *state, const struct action *action)
{
	(void)state;
	(void)action;
	return hit_entry_general;
}
#endif

entry_point *entry_timed(void)
{
	const struct action timed = {.kind = RULE_FUNC, .takes_stack = true, .is_timed = true};

	return entry_for_one(&(struct probe_state){0}, &timed);
}

void entry_choose(struct probe_state *state)
{
	const struct action *action = state->actions;
	entry_point *entry = hit_entry_general;

	/* A call that is still in the allocator must not count under an earlier action's slot. */
	state->standard_slot = 0;
	if (state->run_hooks == NULL && action == NULL)
		entry = hit_entry_pass;
#ifdef __x86_64__
	else if (state->is_go)
		entry = hit_entry_go;
#endif
	else if (state->run_hooks == NULL && action->next == NULL)
		entry = entry_for_one(state, action);
	/* Hooks must run while paused too. Actions that open a window come first. */
	if (state->has_standard_abi &&
	    (state->run_hooks != NULL || (action != NULL && rule_opens_window(action->kind))))
		STORE_RELEASE(session.skips_allocators, false);
	STORE_RELEASE(state->probe.entry, entry);
}
