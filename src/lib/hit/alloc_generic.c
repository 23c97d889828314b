#include "heap/account.h"

#include "hit/arguments.h"
#include "shadow/pool_index.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define LARGEST_ERRNO 4095

static uintptr_t word_of(const struct entry *entry, const struct operand *operand)
{
	return operand->kind == OPERAND_NONE
		       ? 0
		       : operand_word(operand, entry->registers, &entry->recorder->walker.memory);
}

static uintptr_t read_word(const struct recorder *recorder, uintptr_t address)
{
	uintptr_t checked_page = 0;
	uintptr_t value = 0;

	(void)stack_memory_read(&recorder->walker.memory, &checked_page, address, &value);
	return value;
}

static void enter_reset(struct entry *entry, const struct action *action)
{
	struct heap *heap = allocator_heap_if_used(entry->recorder, action->heap);
	const uintptr_t pool = word_of(entry, &action->rule->pool);

	if (entry->is_recording)
		calls_count_stackless(entry->recorder, action);
	if (heap != NULL)
		heap_reset(entry->recorder, heap,
			   action->rule->pool.kind != OPERAND_NONE ? &pool : NULL);
}

/* A wrong SPEC may describe a ring, so a mark follows at doubling distances. */
static void free_list(struct entry *entry, const struct action *action, uintptr_t address)
{
	const uintptr_t offset = word_of(entry, &action->rule->next);
	struct heap *heap = allocator_heap_if_used(entry->recorder, action->heap);
	uintptr_t mark = 0;

	for (size_t steps = 1; heap != NULL && address != 0 && address != mark; steps++) {
		if ((steps & (steps - 1)) == 0)
			mark = address;
		heap_free(entry->recorder, heap, address);
		address = read_word(entry->recorder, address + offset);
	}
}

static void enter_free(struct entry *entry, const struct action *action)
{
	const uintptr_t address = word_of(entry, &action->rule->pointer);

	if (UNLIKELY(action->rule->pointer.kind == OPERAND_UNKNOWN)) {
		if (entry->is_recording)
			calls_count_stackless(entry->recorder, action);
		record_loss(PROFILE_LOST_FREE, 1);
	} else if (address != 0) {
		allocator_free(entry->recorder, action, address, entry->is_recording);
		if (UNLIKELY(action->rule->next.kind != OPERAND_NONE))
			free_list(entry, action, address);
	}
}

static void read_arguments(struct entry *entry, const struct action *action,
			   struct open_allocation *open)
{
	const struct rule *rule = action->rule;

	open->size = operand_size(&rule->size, entry->registers, &entry->recorder->walker.memory);
	open->pool = word_of(entry, &rule->pool);
	if (rule->pool.kind == OPERAND_NONE && open->old_block.owner >= POOL_OWNERS)
		open->pool = pools_pool(open->heap->pools, open->old_block.owner);
	open->result_at = word_of(entry, &rule->result);
	open->result_before = open->result_at ? read_word(entry->recorder, open->result_at) : 0;
	open->is_counted = entry->is_recording;
	open->is_sampled =
		open->is_counted && (rule->size.measures_result ||
				     allocator_samples(entry->recorder, action, open->size));
	if (open->is_sampled)
		open->place =
			action->takes_stack ? entry_stack(entry)->place : PROFILE_ROOT_NO_STACK;
}

static void enter_allocation(struct entry *entry, const struct action *action)
{
	struct recorder *recorder = entry->recorder;
	const uintptr_t old_address =
		action->kind == RULE_REALLOC ? word_of(entry, &action->rule->pointer) : 0;
	struct heap *heap = entry->is_recording ? heap_of(recorder, action->heap)
						: allocator_heap_if_used(recorder, action->heap);

	if ((!entry->is_recording && (heap == NULL || old_address == 0)) ||
	    open_calls_nested(recorder, entry->frame, action->heap))
		return;
	struct open_call *call = heap != NULL ? open_calls_reserve(entry, action) : NULL;

	if (UNLIKELY(call == NULL)) {
		allocator_tally(entry->registers, action,
				entry->is_recording ? ABSENT_NO_ROOM : ABSENT_UNWANTED);
		if (heap != NULL && old_address != 0)
			heap_free(recorder, heap, old_address);
		return;
	}
	/* For allocator_count_lost. Other threads read this line, so it is seldom written. */
	if (*thunk_note(call->mark.value) != action)
		*thunk_note(call->mark.value) = action;
	call->allocation.heap = heap;
	call->allocation.old_address = old_address;
	call->allocation.old_block =
		old_address != 0 ? heap_take(heap, old_address) : (struct block){0};
	read_arguments(entry, action, &call->allocation);
	recorder->heaps[action->heap].open_calls++;
	open_calls_commit(recorder);
}

void allocator_enter(struct entry *entry, const struct action *action)
{
	if (action->kind == RULE_RESET)
		enter_reset(entry, action);
	else if (action->kind == RULE_FREE)
		enter_free(entry, action);
	else
		enter_allocation(entry, action);
}

/*
 * Such functions return nothing, or 0 or true for success. Only an untouched result is taken for a
 * failure: beside something like an error number, or while its block is still live.
 */
static uintptr_t stored_result(const struct recorder *recorder, const struct open_allocation *open,
			       int status)
{
	const uintptr_t stored = read_word(recorder, open->result_at);
	const bool is_error =
		status != 0 && status != 1 && status >= -LARGEST_ERRNO && status <= LARGEST_ERRNO;

	if (stored != open->result_before)
		return stored;
	return is_error || (open->heap->blocks != NULL && blocks_hold(open->heap->blocks, stored))
		       ? 0
		       : stored;
}

static uintptr_t result_of(const struct recorder *recorder, const struct open_call *call,
			   uintptr_t returned)
{
	const struct open_allocation *open = &call->allocation;
	const enum operand_kind kind = call->action->rule->result.kind;

	if (LIKELY(kind == OPERAND_NONE))
		return returned;
	if (kind == OPERAND_RESULT)
		return returned >= open->size ? open->old_address : 0;
	return stored_result(recorder, open, (int)returned);
}

void allocator_leave(struct recorder *recorder, const struct open_call *call, uintptr_t returned)
{
	const struct open_allocation *open = &call->allocation;
	struct new_block block = {result_of(recorder, call, returned), open->size, open->pool};
	bool is_sampled = open->is_sampled;

	recorder->heaps[call->action->heap].open_calls--;
	allocator_end_old(recorder, open->heap, open->old_address, open->old_block, open->size,
			  block.address);
	if (block.address == 0 || !open->is_counted)
		return;
	if (UNLIKELY(call->action->rule->size.measures_result)) {
		block.size += operand_string_length(block.address, &recorder->walker.memory);
		is_sampled = allocator_samples(recorder, call->action, block.size);
	}
	allocator_book(recorder, call->action, open->heap,
		       is_sampled ? &(struct stack){.place = open->place} : NULL, block);
}

void allocator_abandon(struct recorder *recorder, const struct open_call *call)
{
	const struct open_allocation *open = &call->allocation;

	recorder->heaps[call->action->heap].open_calls--;
	if (open->old_block.counters == 0)
		return;
	/* The program may have freed it since, and the address may be another block's by now. */
	const struct block successor = heap_take(open->heap, open->old_address);

	heap_put(recorder, open->heap, open->old_address, open->old_block);
	if (successor.counters != 0)
		heap_put(recorder, open->heap, open->old_address, successor);
}

RARE void allocator_count_lost(uintptr_t thunk, uintptr_t returned)
{
	const struct action *action = *thunk_note(thunk);

	if (action == NULL || !action_is_of_run(action) || LOAD(run.paused) != 0 ||
	    (returned == 0 && action->rule->result.kind == OPERAND_NONE))
		return;
	action_tally(action->record, ABSENT_NO_ROOM, 0);
	run_warn(WARN_LOST_RETURN);
}

RARE void allocator_tally(const struct registers *at_entry, const struct action *action,
			  enum absence why)
{
	const bool allocates = rule_allocates(action->kind);

	if (why == ABSENT_UNWANTED)
		return;
	if (action->kind != RULE_ALLOC)
		action_lose_free(why);
	if (LOAD(run.paused) == 0)
		action_tally(action->record, why,
			     allocates ? operand_size(&action->rule->size, at_entry,
						      &(const struct stack_memory){0})
				       : 0);
}
