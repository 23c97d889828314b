#include "heap/spec_faults.h"

#include "format/heap_checks_format.h"
#include "os/vm.h"
#include "unwind/thunks.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

/* The first ones tell enough, and each costs several searches of the shadow. */
#define STRAYS_EXAMINED 1000
/* From here up, a size that is a mapped address is no coincidence. */
#define HIGH_POINTER (WORD_BYTES == 8 ? (uint64_t)1 << 32 : (uint64_t)1 << 30)
/* No block is as large as the address space. */
#define IMPOSSIBLE_SIZE (WORD_BYTES == 8 ? (uint64_t)1 << 47 : (uint64_t)3 << 30)

static uint32_t whole_session; /* the number of the one that has seen every allocation, or 0 */

void spec_faults_begin_with_program(void)
{
	whole_session = session.number + 1;
}

/* This thread's record for the probe, or NULL when there is no room. */
static struct profile_spec_faults *faults_of(struct thread_state *thread, profile_ref probe)
{
	profile_ref ref = edge_table_find(&thread->cct.overflow, probe, CCT_KEY_OF_FAULTS);

	if (ref == 0) {
		const struct profile_spec_faults fields = {
			.probe = probe, .began_late = session.number != whole_session};

		ref = record_add(PROFILE_RECORD_SPEC_FAULTS, &fields, sizeof(fields), NULL);
		if (ref == 0 ||
		    !edge_table_set(&thread->cct.overflow, probe, CCT_KEY_OF_FAULTS, ref))
			return NULL;
	}
	return thread_item(thread, ref);
}

/* Under --time, a thunk may take a return address's place at any moment. */
static uintptr_t true_return_address(uintptr_t value)
{
	return thunks_hold(value) ? thunk_return_address(value) : value;
}

static bool is_inside_free(struct thread_state *thread, const struct action *action,
			   const uintptr_t *return_slot)
{
	const struct spec_watch *watch = &thread->spec_watch;
	uintptr_t checked_page = 0;
	uintptr_t value = 0;

	/* The same slot means a tail call, or else the next turn of a loop. */
	if (watch->outermost.return_slot < return_slot ||
	    (watch->outermost.return_slot == return_slot && watch->outermost_action == action))
		return false;
	return stack_memory_read(&thread->walker.memory, &checked_page,
				 (uintptr_t)watch->outermost.return_slot, &value) &&
	       true_return_address(value) == watch->outermost.value;
}

bool spec_faults_enter_free(struct thread_state *thread, const struct action *action,
			    const uintptr_t *return_slot)
{
	if (is_inside_free(thread, action, return_slot))
		return true;
	thread->spec_watch.outermost =
		(struct call_mark){return_slot, true_return_address(*return_slot)};
	thread->spec_watch.outermost_action = action;
	return false;
}

COLD void spec_faults_count_stray(struct thread_state *thread, const struct action *action,
				  uintptr_t address, const uintptr_t *arguments)
{
	struct profile_spec_faults *faults = faults_of(thread, action->record);
	const struct heap *heap = thread_heap(thread, action->heap)->heap;
	struct spec_watch *watch = &thread->spec_watch;

	if (faults == NULL)
		return;
	counter_add(&faults->stray_frees, 1);
	counter_add(&faults->repeated_strays, watch->stray == address);
	watch->stray = address;
	if (faults->examined_strays >= STRAYS_EXAMINED)
		return;
	faults->examined_strays++;
	for (size_t i = 0; heap != NULL && i < PROFILE_EXAMINED_ARGUMENTS; i++)
		faults->block_arguments[i] += shadow_holds(heap->shadow, arguments[i]);
}

COLD void spec_faults_count_live_address(struct thread_state *thread, const struct heap *heap,
					 struct block block, struct block displaced)
{
	/* A bump allocator does not move on for an empty block, and a collector frees unseen. */
	if (displaced.size == 0 || heap->index >= OPTIONS_MAX_HEAPS ||
	    session.options->heaps[heap->index].is_partial)
		return;
	const struct profile_allocations *counters = thread_item(thread, block.counters);
	struct profile_spec_faults *faults = faults_of(thread, counters->calls.probe);

	if (faults != NULL)
		counter_add(&faults->live_addresses, 1);
}

static bool may_be_pointer(uint64_t size)
{
	if (size >= IMPOSSIBLE_SIZE)
		return true;
	/* Programs without PIE lie where round sizes such as 4 MiB point. */
	return (size >= HIGH_POINTER || size % PAGE_BYTES != 0) && size % sizeof(uint32_t) == 0 &&
	       vm_is_readable((uintptr_t)size);
}

COLD void spec_faults_examine_size(struct thread_state *thread, const struct action *action,
				   uint64_t size, const uintptr_t *arguments)
{
	const struct operand *operand = &action->rule->size;

	if (size != thread->spec_watch.suspect_size && !may_be_pointer(size))
		return;
	thread->spec_watch.suspect_size = size;

	struct profile_spec_faults *faults = faults_of(thread, action->record);

	if (faults == NULL)
		return;
	faults->size_argument = operand->kind == OPERAND_ARGUMENT ? (uint8_t)operand->value : 0;
	for (size_t i = 0; i < PROFILE_EXAMINED_ARGUMENTS; i++) {
		faults->large_arguments |= (uint8_t)((arguments[i] >= LOWEST_POINTER) << i);
		faults->nonzero_arguments |= (uint8_t)((arguments[i] != 0) << i);
	}
}

/* Whether a block of that size would overlap the one before it, or run off its mapping. */
static bool cannot_hold(const struct heap_local *local, uintptr_t address, uintptr_t size)
{
	const uintptr_t last = local->last_block;

	return (last != address && MAX_OF(last, address) - MIN_OF(last, address) < size) ||
	       !vm_is_readable(ROUND_DOWN(address + size - 1, WORD_BYTES));
}

COLD void spec_faults_check_size(struct thread_state *thread, const struct action *action,
				 uintptr_t address, uint64_t size)
{
	if (address == 0 || address == UINTPTR_MAX || size != thread->spec_watch.suspect_size ||
	    (size < HIGH_POINTER &&
	     !cannot_hold(thread_heap(thread, action->heap), address, (uintptr_t)size)))
		return;
	struct profile_spec_faults *faults = faults_of(thread, action->record);

	if (faults == NULL)
		return;
	counter_add(&faults->pointer_sizes, 1);
	counter_add(&faults->huge_sizes, size >= HIGH_POINTER);
}
