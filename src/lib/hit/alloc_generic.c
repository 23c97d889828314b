#include "hit/alloc_generic.h"

#include "heap/account.h"
#include "hit/arguments.h"
#include "shadow/pool_index.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define LARGEST_ERRNO 4095

static uintptr_t word_of(const struct hit *hit, const struct operand *operand)
{
	return operand->kind == OPERAND_NONE
		       ? 0
		       : operand_word(operand, hit->registers, &hit->thread->walker.memory);
}

static uintptr_t read_word(const struct thread_state *thread, uintptr_t address)
{
	uintptr_t checked_page = 0;
	uintptr_t value = 0;

	(void)stack_memory_read(&thread->walker.memory, &checked_page, address, &value);
	return value;
}

static void enter_reset(struct hit *hit, const struct action *action)
{
	struct heap *heap = heap_if_used(hit->thread, action->heap);
	const uintptr_t pool = word_of(hit, &action->rule->pool);

	if (hit->is_recording)
		record_stackless(hit->thread, action);
	if (heap != NULL)
		block_end_pool(hit->thread, heap,
			       action->rule->pool.kind != OPERAND_NONE ? &pool : NULL);
}

/* A wrong SPEC may describe a ring: Brent's cycle detection ends the walk. */
static void free_list(struct hit *hit, const struct action *action, uintptr_t address)
{
	const uintptr_t offset = word_of(hit, &action->rule->next);
	struct heap *heap = heap_if_used(hit->thread, action->heap);
	uintptr_t mark = 0;

	for (size_t steps = 1; heap != NULL && address != 0 && address != mark; steps++) {
		if ((steps & (steps - 1)) == 0)
			mark = address;
		block_end_at(hit->thread, heap, address);
		address = read_word(hit->thread, address + offset);
	}
}

static void enter_free(struct hit *hit, const struct action *action)
{
	const uintptr_t address = word_of(hit, &action->rule->pointer);

	if (UNLIKELY(action->rule->pointer.kind == OPERAND_UNKNOWN)) {
		if (hit->is_recording)
			record_stackless(hit->thread, action);
		record_loss(PROFILE_LOST_FREE, 1);
	} else if (address != 0) {
		(void)record_free(hit->thread, action, address, hit->is_recording, ACCOUNT_SLOW);
		if (UNLIKELY(action->rule->next.kind != OPERAND_NONE))
			free_list(hit, action, address);
	}
}

static void read_arguments(struct hit *hit, const struct action *action,
			   struct pending_allocation *pending)
{
	const struct rule *rule = action->rule;

	pending->size = operand_size(&rule->size, hit->registers, &hit->thread->walker.memory);
	pending->pool = word_of(hit, &rule->pool);
	if (rule->pool.kind == OPERAND_NONE && pending->old.block.owner >= POOL_OWNERS)
		pending->pool = pool_index_pool(pending->heap->pools, pending->old.block.owner);
	pending->result_at = word_of(hit, &rule->result);
	pending->result_before =
		pending->result_at ? read_word(hit->thread, pending->result_at) : 0;
	pending->is_counted = hit->is_recording;
	pending->is_sampled =
		pending->is_counted && (rule->size.measures_result ||
					allocation_is_drawn(hit->thread, action, pending->size));
	if (pending->is_sampled)
		pending->node = action->takes_stack ? hit_stack(hit)->node : PROFILE_ROOT_NO_STACK;
}

static void enter_allocation(struct hit *hit, const struct action *action)
{
	struct thread_state *thread = hit->thread;
	const uintptr_t old_address =
		action->kind == RULE_REALLOC ? word_of(hit, &action->rule->pointer) : 0;
	struct heap *heap = hit->is_recording ? heap_of(thread, action->heap)
					      : heap_if_used(thread, action->heap);

	if ((!hit->is_recording && (heap == NULL || old_address == 0)) ||
	    thread_is_in_allocator(thread, hit->frame, action->heap))
		return;
	struct pending_return *call = heap != NULL ? pending_reserve(hit, action) : NULL;

	if (UNLIKELY(call == NULL)) {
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
	call->allocation.old.block =
		old_address != 0 ? heap_take(heap, old_address) : (struct block){0};
	read_arguments(hit, action, &call->allocation);
	thread->heaps[action->heap].pending++;
	pending_commit(thread);
}

void allocator_enter(struct hit *hit, const struct action *action)
{
	if (action->kind == RULE_RESET)
		enter_reset(hit, action);
	else if (action->kind == RULE_FREE)
		enter_free(hit, action);
	else
		enter_allocation(hit, action);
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

	if (LIKELY(kind == OPERAND_NONE))
		return returned;
	if (kind == OPERAND_RESULT)
		return returned >= pending->size ? pending->old.address : 0;
	return stored_result(thread, pending, (int)returned);
}

void allocator_leave(struct thread_state *thread, const struct pending_return *call,
		     uintptr_t returned)
{
	const struct pending_allocation *pending = &call->allocation;
	struct new_block block = {result_of(thread, call, returned), pending->size, pending->pool};
	bool is_sampled = pending->is_sampled;

	thread->heaps[call->action->heap].pending--;
	record_resize(thread, pending->heap, pending->old, pending->size, block.address);
	if (block.address == 0 || !pending->is_counted)
		return;
	if (UNLIKELY(call->action->rule->size.measures_result)) {
		block.size += operand_string_length(block.address, &thread->walker.memory);
		is_sampled = allocation_is_drawn(thread, call->action, block.size);
	}
	record_alloc_slow(thread, call->action, &block,
			  &(struct stack_source){is_sampled ? STACK_KNOWN : STACK_SKIPPED,
						 .node = pending->node});
}

void allocator_abandon(struct thread_state *thread, const struct pending_return *call)
{
	const struct pending_allocation *pending = &call->allocation;

	thread->heaps[call->action->heap].pending--;
	block_restore(thread, pending->heap, pending->old);
}

COLD void allocator_count_lost(uintptr_t thunk, uintptr_t returned)
{
	const struct action *action = *thunk_note(thunk);

	if (action == NULL || !action_is_of_session(action) || LOAD_ACQUIRE(session.paused) != 0 ||
	    (returned == 0 && action->rule->result.kind == OPERAND_NONE))
		return;
	count_dropped(action, DROP_NO_ROOM, 0);
	session_warn(WARN_LOST_RETURN);
}

COLD void allocator_count_missed(const struct registers *at_entry, const struct action *action,
				 enum drop_reason why)
{
	const struct stack_memory unknown = {0};

	if (why != DROP_UNWANTED)
		count_missed_hit(action, why,
				 rule_allocates(action->kind)
					 ? operand_size(&action->rule->size, at_entry, &unknown)
					 : 0);
}
