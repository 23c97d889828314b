#include "hit/go_hit.h"

#include "heap/account.h"
#include "hit/arguments.h"
#include "hit/call_clauses.h"
#include "hit/calls.h"
#include "hit/entry.h"
#include "hit/periodic.h"
#include "thread/thread_current.h"

#include "base/hit_path.h"

/* Go 1.26 can have 67: one for each small size class. */
#define MAX_ALLOCATORS 256
/* What a hit needs of the system stack, which may have only 8 KiB. */
#define HIT_STACK_BYTES 4096

static struct extent allocators[MAX_ALLOCATORS];
static struct extent all_allocators = {UINTPTR_MAX, 0};
static size_t allocator_count;

static bool is_in_allocator(uintptr_t pc)
{
	if (pc < all_allocators.start || pc >= all_allocators.end)
		return false;
	for (size_t i = 0; i < LOAD_ACQUIRE(allocator_count); i++)
		if (extent_holds(allocators[i], pc))
			return true;
	return false;
}

void go_hit_note_allocator(struct extent function)
{
	if (allocator_count == MAX_ALLOCATORS || is_in_allocator(function.start))
		return;
	allocators[allocator_count] = function;
	all_allocators = (struct extent){MIN_OF(all_allocators.start, function.start),
					 MAX_OF(all_allocators.end, function.end)};
	STORE_RELEASE(allocator_count, allocator_count + 1);
}

/* A goroutine's first frame pointer is 0. One that leaves its stack belongs to C or the scheduler.
 */
static node_id walk(struct thread_state *thread, struct frame_cursor frame,
		    const struct go_stack *stack)
{
	struct stack_walker *walker = &thread->walker;
	size_t count = 0;

	while (count < walker->depth - 1) {
		const uintptr_t *saved = (const uintptr_t *)frame.bp;

		walker->steps[count++].site =
			frame_cache_get(PC_RETURN_ADDRESS, *frame.return_slot).ref;
		if (saved <= frame.return_slot || frame.bp > stack->high - 2 * WORD_BYTES ||
		    (uintptr_t)frame.return_slot < stack->low)
			return stack_insert_steps(
				walker, &thread->cct,
				saved == NULL ? PROFILE_ROOT_WHOLE : PROFILE_ROOT_BROKEN, count);
		frame = (struct frame_cursor){.return_slot = saved + 1, .bp = saved[0]};
	}
	return stack_insert_steps(walker, &thread->cct, PROFILE_ROOT_CUT, count);
}

/* 0 if the call allocates nothing: Go gives every empty object one address. */
static uint64_t size_asked(const struct registers *at_entry, const struct action *action)
{
	const struct stack_memory none = {.floor = UINTPTR_MAX};
	struct call_values values = {.at_entry = at_entry, .stack = &none};

	return is_in_allocator(*registers_return_slot(at_entry))
		       ? 0
		       : operand_value(&action->rule->size, &values);
}

static void count_allocation(struct hit *hit, const struct action *action,
			     const struct go_stack *goroutine)
{
	const struct new_block block = {.size = size_asked(hit->registers, action)};
	struct stack_source source = {.kind = STACK_SKIPPED};

	if (block.size == 0)
		return;
	if (allocation_is_drawn(hit->thread, action, block.size))
		source = (struct stack_source){
			.kind = STACK_KNOWN,
			.node = action->takes_stack ? walk(hit->thread, hit->frame, goroutine)
						    : PROFILE_ROOT_NO_STACK};
	record_alloc_slow(hit->thread, action, &block, &source);
}

static void count_call(struct hit *hit, const struct action *action,
		       const struct go_stack *goroutine)
{
	const node_id node = action->takes_stack ? walk(hit->thread, hit->frame, goroutine)
						 : PROFILE_ROOT_NO_STACK;
	struct stack stack;

	hit->stack = stack_init(&stack, node, STACK_DEPTH_UNKNOWN);
	if (action->clauses != NULL)
		call_clauses_enter(hit, action);
	else
		(void)record_call(hit, action, ACCOUNT_SLOW);
	hit->stack = NULL;
}

COLD static void count_missed(const struct registers *at_entry, const struct action *action,
			      enum drop_reason why)
{
	for (; action != NULL; action = action->next) {
		const uint64_t size =
			rule_counts_calls(action->kind) ? 0 : size_asked(at_entry, action);

		if (size != 0 || rule_counts_calls(action->kind))
			count_missed_hit(action, why, size);
	}
}

void go_hit_dispatch(const struct registers *at_entry, const struct probe_state *state,
		     const struct go_stack *goroutine, const struct go_stack *system)
{
	const struct action *action = LOAD_ACQUIRE(state->actions);
	struct hit hit = {.registers = at_entry, .frame = frame_at_entry(at_entry)};
	const bool has_room = (uintptr_t)&hit - system->low >= HIT_STACK_BYTES;
	enum drop_reason why = DROP_NO_ROOM;

	if (state->light_hook != NULL && has_room)
		state->light_hook(at_entry);
	if (action != NULL && has_room)
		hit.thread = thread_enter_current(hit.frame, &why);
	if (hit.thread == NULL) {
		count_missed(at_entry, action, why);
		return;
	}
	hit.is_recording = thread_is_recording(hit.thread, hit.frame);
	for (; hit.is_recording && action != NULL; action = action->next) {
		if (rule_counts_calls(action->kind))
			count_call(&hit, action, goroutine);
		else
			count_allocation(&hit, action, goroutine);
	}
	periodic_run_and_leave(hit.thread);
}
