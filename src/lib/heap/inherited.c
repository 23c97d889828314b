#include "heap/inherited.h"

#include "format/heap_checks_format.h"
#include "thread/ancestors.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

/*
 * A server that forks for ever must not fill the profile with these records, so only the first
 * descendants of a process count their frees. A few more may once it has exited: its daemon.
 */
#define CHILDREN_COUNTED 16U

static bool admit(struct profile_heap *record)
{
	for (;;) {
		const uint32_t flags = LOAD_ACQUIRE(record->flags);

		if (flags / PROFILE_HEAP_ONE_CHILD >=
		    (flags & PROFILE_HEAP_EXITED ? 2 : 1) * CHILDREN_COUNTED)
			return false;
		if (COMPARE_AND_SWAP(record->flags, flags, flags + PROFILE_HEAP_ONE_CHILD))
			return true;
	}
}

COLD void inherited_count_free(struct thread_state *thread, const struct heap *heap, uint32_t owner,
			       struct block block)
{
	profile_ref ref =
		edge_table_find(&thread->cct.overflow, block.counters, CCT_KEY_OF_INHERITED);

	if (ref == 0) {
		const struct ancestor *ancestor = ancestor_of(owner);
		struct heap *theirs =
			ancestor != NULL ? ancestor->process->heaps[heap->index] : NULL;

		if (theirs == NULL || (theirs->heir != thread->process && !admit(theirs->record)))
			return;
		theirs->heir = thread->process;
		const struct profile_inherited_frees fields = {
			.counters = block.counters,
			.process = record_process(),
			.freed_before_fork = ancestor->freed_bytes[heap->index],
		};

		ref = record_add(PROFILE_RECORD_INHERITED_FREES, &fields, sizeof(fields), NULL);
		if (ref == 0 || !edge_table_set(&thread->cct.overflow, block.counters,
						CCT_KEY_OF_INHERITED, ref))
			return;
	}
	struct profile_inherited_frees *frees = thread_item(thread, ref);
	const struct weight weight = sampling_weight(heap->sampling, block.size);

	counter_add(&frees->count, weight.count);
	counter_add(&frees->bytes, weight.bytes);
}

void inherited_note_exit(bool ran_handlers)
{
	const struct process_state *process = LOAD_ACQUIRE(session_page.process);
	const uint32_t flags = PROFILE_HEAP_EXITED | (ran_handlers ? 0U : PROFILE_HEAP_ABANDONED);

	for (size_t i = 0; process != NULL && i < HEAP_LIMIT; i++)
		if (process->heaps[i] != NULL)
			__atomic_fetch_or(&process->heaps[i]->record->flags, flags,
					  __ATOMIC_SEQ_CST);
}
