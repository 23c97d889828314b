#include "hit/alloc_generic.h"

#include "format/heap_checks_format.h"
#include "heap/account.h"
#include "heap/spec_faults.h"
#include "hit/alloc_clauses.h"
#include "hit/mapping_calls.h"
#include "shadow/pool_index.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define LARGEST_ERRNO 4095

ALWAYS_INLINE uintptr_t word_of(struct call_values *values, const struct operand *operand)
{
	return (uintptr_t)operand_value(operand, values);
}

static uintptr_t read_word(const struct thread_state *thread, uintptr_t address)
{
	uintptr_t checked_page = 0;
	uintptr_t value = 0;

	(void)stack_memory_read(&thread->walker.memory, &checked_page, address, &value);
	return value;
}

/* A free or a reset whose block or pool could not be read is counted, and ends no block. */
static bool is_unreadable(struct hit *hit, const struct action *action,
			  const struct call_values *values)
{
	if (UNLIKELY(values->is_unreadable) && hit->is_recording)
		(void)label_add(hit->thread, action, PROFILE_ROOT_NO_STACK,
				PROFILE_LABEL_UNREADABLE, 1);
	return values->is_unreadable;
}

COLD static void read_first_arguments(const struct hit *hit, uintptr_t *arguments)
{
	for (size_t i = 0; i < PROFILE_EXAMINED_ARGUMENTS; i++)
		if (!registers_argument(hit->registers, i + 1, &arguments[i]))
			arguments[i] =
				read_word(hit->thread, (uintptr_t)(hit->frame.return_slot + 1 + i));
}

/* Whether every block that the heap's functions free should be in its shadow. */
static bool tracks_every_block(const struct action *action)
{
	const struct heap_plan *plan = &session.heaps[action->heap];

	return plan->tracks_blocks && !plan->is_standard &&
	       !sampling_is_on(session.allocation_sampling) &&
	       !session.options->heaps[action->heap].is_partial;
}

/* For a free or a realloc, before it takes its block. */
static void check_freed_address(struct hit *hit, const struct action *action, uintptr_t address)
{
	struct thread_state *thread = hit->thread;
	uintptr_t arguments[PROFILE_EXAMINED_ARGUMENTS];

	if (!tracks_every_block(action) ||
	    spec_faults_enter_free(thread, action, hit->frame.return_slot))
		return;
	const struct heap *heap = heap_if_used(thread, action->heap);

	if (LIKELY(heap != NULL && shadow_holds(heap->shadow, address)) || !hit->is_recording ||
	    thread_is_in_allocator(thread, hit->frame, action->heap))
		return;
	read_first_arguments(hit, arguments);
	spec_faults_count_stray(thread, action, address, arguments);
}

COLD static void examine_size(struct hit *hit, const struct action *action, uint64_t size)
{
	uintptr_t arguments[PROFILE_EXAMINED_ARGUMENTS];

	if (session.heaps[action->heap].is_standard)
		return;
	read_first_arguments(hit, arguments);
	spec_faults_examine_size(hit->thread, action, size, arguments);
}

static void enter_reset(struct hit *hit, const struct action *action, struct call_values *values)
{
	struct heap *heap = heap_if_used(hit->thread, action->heap);
	const uintptr_t pool = word_of(values, &action->rule->pool);

	if (is_unreadable(hit, action, values))
		return;
	(void)spec_faults_enter_free(hit->thread, action, hit->frame.return_slot);
	if (hit->is_recording)
		record_stackless(hit->thread, action);
	if (heap != NULL)
		block_end_pool(hit->thread, heap,
			       action->rule->pool.kind != OPERAND_NONE ? &pool : NULL);
}

/* A wrong SPEC may describe a ring: Brent's cycle detection ends the walk. */
static void free_list(struct hit *hit, const struct action *action, uintptr_t address,
		      uintptr_t offset)
{
	struct heap *heap = heap_if_used(hit->thread, action->heap);
	uintptr_t mark = 0;

	for (size_t steps = 1; heap != NULL && address != 0 && address != mark; steps++) {
		if ((steps & (steps - 1)) == 0)
			mark = address;
		block_end_at(hit->thread, heap, address);
		address = read_word(hit->thread, address + offset);
	}
}

static void enter_free(struct hit *hit, const struct action *action, struct call_values *values)
{
	const uintptr_t address = block_address(action, word_of(values, &action->rule->pointer));

	if (is_unreadable(hit, action, values))
		return;
	if (UNLIKELY(action->rule->pointer.kind == OPERAND_UNKNOWN)) {
		if (hit->is_recording)
			record_stackless(hit->thread, action);
		record_loss(PROFILE_LOST_FREE, 1);
	} else if (address != 0) {
		check_freed_address(hit, action, address);
		(void)record_free(hit->thread, action, address, hit->is_recording, ACCOUNT_SLOW);
		if (UNLIKELY(action->rule->next.kind != OPERAND_NONE))
			free_list(hit, action, address, word_of(values, &action->rule->next));
	}
}

static void read_arguments(struct hit *hit, struct pending_return *call, struct call_values *values)
{
	const struct action *action = call->action;
	const struct rule *rule = action->rule;
	const bool awaits_size = operand_needs_return(&rule->size);
	struct pending_allocation *pending = &call->allocation;

	/* A size that is still unknown must not be 0, with which a realloc frees its block. */
	pending->size = awaits_size ? 1 : operand_value(&rule->size, values);
	pending->pool = operand_needs_return(&rule->pool) ? 0 : word_of(values, &rule->pool);
	if (rule->pool.kind == OPERAND_NONE && pending->old.block.owner >= POOL_OWNERS)
		pending->pool = pool_index_pool(pending->heap->pools, pending->old.block.owner);
	pending->result_at = word_of(values, &rule->result);
	pending->result_before =
		pending->result_at ? read_word(hit->thread, pending->result_at) : 0;
	pending->is_counted = LIKELY(action->clauses == NULL)
				      ? hit->is_recording
				      : alloc_clauses_begin(hit, call, values);
	if (UNLIKELY(pending->size >= LOWEST_POINTER) && pending->is_counted)
		examine_size(hit, action, pending->size);
	pending->is_sampled =
		pending->is_counted && action->kind != RULE_FREE &&
		(awaits_size || allocation_is_drawn(hit->thread, action, pending->size));
	if (pending->is_sampled)
		pending->node = action->takes_stack ? hit_stack(hit)->node : PROFILE_ROOT_NO_STACK;
	if (UNLIKELY(action->clauses != NULL))
		saved_call_start_clock(call->saved, rule);
}

/* Also for a free whose if= needs the result: it may fail, as a realloc may. */
static void enter_allocation(struct hit *hit, const struct action *action,
			     struct call_values *values)
{
	struct thread_state *thread = hit->thread;
	const uintptr_t old_address =
		action->kind != RULE_ALLOC
			? block_address(action, word_of(values, &action->rule->pointer))
			: 0;
	struct heap *heap = hit->is_recording ? heap_of(thread, action->heap)
					      : heap_if_used(thread, action->heap);

	if ((!hit->is_recording && (heap == NULL || old_address == 0)) ||
	    (action->kind == RULE_FREE ? old_address == 0
				       : thread_is_in_allocator(thread, hit->frame, action->heap)))
		return;
	if (old_address != 0 && action->kind == RULE_REALLOC)
		check_freed_address(hit, action, old_address);

	struct pending_return *call = heap != NULL ? pending_reserve(hit, action) : NULL;

	if (UNLIKELY(call == NULL || (action->clauses != NULL &&
				      (call->saved = saved_call_take(thread)) == NULL))) {
		allocator_count_missed(hit->registers, action,
				       hit->is_recording ? DROP_NO_ROOM : DROP_UNWANTED);
		if (heap != NULL && old_address != 0)
			block_end_at(thread, heap, old_address);
		return;
	}
	/* For allocator_count_lost. Written only if it differs: other threads read this cache line.
	 */
	if (*thunk_note(call->mark.value) != action)
		*thunk_note(call->mark.value) = action;
	call->allocation.heap = heap;
	call->allocation.old.address = old_address;
	call->allocation.old.block = old_address != 0
					     ? block_take_for_resize(thread, heap, old_address)
					     : (struct block){0};
	read_arguments(hit, call, values);
	thread_heap(thread, action->heap)->pending++;
	pending_commit(thread);
}

void allocator_enter(struct hit *hit, const struct action *action)
{
	struct call_values values = values_at_entry(hit, action);

	if (UNLIKELY(action->clauses != NULL) && !alloc_clauses_admit(hit, action, &values))
		return;
	if (UNLIKELY(action->mapping_call != MAPPING_NONE))
		mapping_enter(hit, action);
	else if (action->kind == RULE_RESET)
		enter_reset(hit, action, &values);
	else if (action->kind == RULE_FREE && !free_awaits_return(action))
		enter_free(hit, action, &values);
	else
		enter_allocation(hit, action, &values);
}

/*
 * Such functions return nothing, or 0 or true for success. Only an untouched result is taken for a
 * failure: beside something like an error number, or while its block is still live.
 */
static uintptr_t stored_result(const struct thread_state *thread,
			       const struct pending_allocation *pending, int status)
{
	const uintptr_t stored = read_word(thread, pending->result_at);
	const bool is_error =
		status != 0 && status != 1 && status >= -LARGEST_ERRNO && status <= LARGEST_ERRNO;

	if (stored == UINTPTR_MAX)
		return 0;
	if (stored != pending->result_before)
		return stored;
	return is_error || (pending->heap->shadow != NULL &&
			    shadow_holds(pending->heap->shadow, stored))
		       ? 0
		       : stored;
}

static uintptr_t result_of(const struct thread_state *thread, const struct pending_return *call,
			   uintptr_t returned)
{
	const struct pending_allocation *pending = &call->allocation;
	const enum operand_kind kind = call->action->rule->result.kind;

	/* -1 is how mmap, sbrk and their kin fail. With clauses, fail= may name another value. */
	if (LIKELY(kind == OPERAND_NONE))
		return returned != UINTPTR_MAX || call->action->clauses != NULL ? returned : 0;
	if (kind == OPERAND_RESULT)
		return returned >= pending->size ? pending->old.address : 0;
	return stored_result(thread, pending, (int)returned);
}

static void leave_allocation(struct thread_state *thread, const struct pending_return *call,
			     uintptr_t returned, uintptr_t result)
{
	const struct pending_allocation *pending = &call->allocation;
	const struct new_block block = {result, pending->size, pending->pool};

	if (UNLIKELY(block.size >= LOWEST_POINTER) && pending->is_counted)
		spec_faults_check_size(thread, call->action, block.address, block.size);
	if (UNLIKELY(call->action->clauses != NULL)) {
		alloc_clauses_leave(thread, call, returned, block.address);
		return;
	}
	record_resize(thread, pending->heap, pending->old, pending->size, block.address);
	if (block.address == 0 || !pending->is_counted)
		return;
	record_alloc_slow(thread, call->action, &block,
			  &(struct stack_source){pending->is_sampled ? STACK_KNOWN : STACK_SKIPPED,
						 .node = pending->node});
}

void allocator_leave(struct thread_state *thread, const struct pending_return *call,
		     uintptr_t returned)
{
	const struct pending_allocation *pending = &call->allocation;

	thread_heap(thread, call->action->heap)->pending--;
	if (UNLIKELY(call->action->mapping_call != MAPPING_NONE)) {
		mapping_leave(thread, call, returned);
		return;
	}
	const uintptr_t result = result_of(thread, call, returned);

	leave_allocation(thread, call, returned, result);
	if (UNLIKELY(watches_blocks) && pending->old.address != 0)
		watched_resize_end();
	else if (UNLIKELY(watches_blocks))
		watched_clear_block(call->action, result, pending->size);
}

void allocator_abandon(struct thread_state *thread, const struct pending_return *call)
{
	const struct pending_allocation *pending = &call->allocation;

	thread_heap(thread, call->action->heap)->pending--;
	if (call->action->mapping_call != MAPPING_NONE)
		return;
	block_restore(thread, pending->heap, pending->old);
	if (watches_blocks && pending->old.address != 0)
		watched_resize_end();
}

COLD void allocator_count_lost(uintptr_t thunk, uintptr_t returned)
{
	const struct action *action = *thunk_note(thunk);

	if (action == NULL || !action_is_of_session(action) || LOAD_ACQUIRE(session.paused) != 0 ||
	    ((returned == 0 || returned == UINTPTR_MAX) &&
	     action->rule->result.kind == OPERAND_NONE && action->clauses == NULL))
		return;
	if (action->clauses != NULL && action->rule->clauses->condition_count > 0)
		session_warn(WARN_UNCHECKED_CONDITION);
	else
		count_dropped(action, DROP_NO_ROOM, 0);
	session_warn(WARN_LOST_RETURN);
}

COLD void allocator_count_missed(const struct registers *at_entry, const struct action *action,
				 enum drop_reason why)
{
	const struct operand *size = &action->rule->size;
	struct call_values values = {
		.at_entry = at_entry,
		.stack = &(const struct stack_memory){0},
		.symbols = action->clauses != NULL ? action->clauses->symbols : NULL,
	};

	if (why != DROP_UNWANTED)
		count_missed_hit(action, why,
				 operand_needs_return(size) ? 0 : operand_value(size, &values));
}
