#include "heap/mapped_ranges.h"

#include "heap/blocks.h"
#include "heap/watched_blocks.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

static struct page_cursor cursor_over_range(struct page_range range, bool visits_empty)
{
	return (struct page_cursor){.table = &ledger,
				    .key = range.first,
				    .end = range.end,
				    .visits_empty = visits_empty};
}

/* Takes from the counters of a direct mapping. A cut takes no bytes, and -1 pieces. */
static void subtract(const struct mapping_maker *maker, union ledger_entry entry, uint64_t page,
		     struct weight weight)
{
	struct thread_state *thread = maker->thread;

	/* A mapping from before a fork is in the figures of the process that made it. */
	if (entry.kind != LEDGER_DIRECT || entry.counters == 0 ||
	    entry.owner < thread->process->first_owner)
		return;
	struct heap *heap = heap_of(thread, maker->action->heap);
	struct heap_local *local = thread_heap(thread, maker->action->heap);
	const profile_ref ref = entry.owner == thread->owner
					? entry.counters
					: cct_frees_for(&thread->cct, entry.counters);

	if (heap == NULL || ref == 0) {
		record_loss(PROFILE_LOST_FREE, 1);
		return;
	}
	if (peak_needs_reconciling(heap, local))
		peak_reconcile(thread, heap);
	/* Only a mapping that goes whole, at once, can be temporary. */
	block_subtract(thread, local, thread_item(thread, ref),
		       entry.owner == thread->owner && weight.count == 1 &&
			       local->last_block == page * PAGE_BYTES,
		       weight);
	if (weight.count == 1)
		local->last_block = 0;
}

/* Makes the page the first of a piece, if it is in the middle of one. */
static void cut_at(const struct mapping_maker *maker, uint64_t page)
{
	page_entry *place = page_table_entry_at(&ledger, page);
	const union ledger_entry entry = {.value = place != NULL ? LOAD_ACQUIRE(*place) : 0};

	if (entry.kind > LEDGER_OURS && !entry.is_node && !entry.is_first &&
	    COMPARE_AND_SWAP(*place, entry.value, entry.value | PAGE_TABLE_FIRST))
		subtract(maker, entry, page, (struct weight){UINT64_MAX, 0});
}

static void replace(const struct mapping_maker *maker, struct page_cursor *cursor, uint64_t value)
{
	const union ledger_entry old = {.value = cursor->value};

	if (page_cursor_put(cursor, value))
		subtract(maker, old, cursor->key,
			 (struct weight){old.is_first, cursor->count * PAGE_BYTES});
}

void ranges_unmap(const struct mapping_maker *maker, struct page_range range, bool only_moving)
{
	struct page_cursor cursor = cursor_over_range(range, false);

	if (range.first >= range.end)
		return;
	cut_at(maker, range.end);
	while (page_cursor_next(&cursor))
		if (!only_moving || (union ledger_entry){.value = cursor.value}.is_moving)
			replace(maker, &cursor, 0);
	if (cursor.has_failed)
		record_loss(PROFILE_LOST_FREE, 1);
}

/* Counts a new direct mapping. Returns its counters, or 0. */
static profile_ref count_mapping(const struct mapping_maker *maker, struct page_range range)
{
	struct thread_state *thread = maker->thread;
	const struct action *action = maker->action;
	struct heap_local *local = thread_heap(thread, action->heap);
	const uint64_t size = (range.end - range.first) * PAGE_BYTES;
	const struct leaf leaf = {PROFILE_CHUNK_ALLOCATIONS, action->record,
				  block_size_class(size)};
	const profile_ref counters = heap_of(thread, action->heap) != NULL
					     ? cct_counters(&thread->cct, maker->node, leaf)
					     : 0;

	if (counters == 0) {
		count_dropped(action, DROP_NO_ROOM, size);
		return 0;
	}
	block_add(local, thread_item(thread, counters), (struct weight){1, size});
	local->count++;
	local->bytes += size;
	local->last_block = (uintptr_t)(range.first * PAGE_BYTES);
	thread->ticker = -1;
	return counters;
}

void ranges_map(const struct mapping_maker *maker, struct page_range range)
{
	struct page_cursor cursor = cursor_over_range(range, true);
	union ledger_entry entry = maker->entry;

	if (range.first >= range.end)
		return;
	ranges_unmap(maker, range, false);
	watched_forget_pool_words((uintptr_t)(range.first * PAGE_BYTES),
				  (range.end - range.first) * PAGE_BYTES);
	if (entry.kind == LEDGER_DIRECT && maker->is_recorded) {
		entry.counters = count_mapping(maker, range);
		entry.owner = maker->thread->owner & ((1U << LEDGER_OWNER_BITS) - 1);
	}
	while (page_cursor_next(&cursor))
		(void)page_cursor_put(
			&cursor, entry.value | (cursor.key == range.first ? PAGE_TABLE_FIRST : 0));
	if (cursor.has_failed)
		record_loss(PROFILE_LOST_BLOCK, 1);
}

void ranges_open(const struct mapping_maker *maker, struct page_range range)
{
	struct page_cursor cursor = cursor_over_range(range, false);
	struct mapping_maker opener = *maker;
	struct page_range run = {0, 0};

	while (page_cursor_next(&cursor)) {
		const union ledger_entry entry = {.value = cursor.value};

		if (entry.kind != LEDGER_RESERVED)
			continue;
		if (cursor.key != run.end) {
			ranges_map(&opener, run);
			run.first = cursor.key;
			opener.entry.is_thread_stack = entry.is_thread_stack;
		}
		run.end = cursor.key + cursor.count;
	}
	ranges_map(&opener, run);
}

void ranges_close(const struct mapping_maker *maker, struct page_range range)
{
	struct page_cursor cursor = cursor_over_range(range, false);

	if (range.first < range.end)
		cut_at(maker, range.end);
	while (page_cursor_next(&cursor)) {
		union ledger_entry entry = {.value = cursor.value};

		if (entry.kind != LEDGER_DIRECT)
			continue;
		/* It keeps its counters, since its pages may stay resident. */
		entry.kind = LEDGER_RESERVED;
		replace(maker, &cursor, entry.value);
	}
}

union ledger_entry ranges_set_moving(struct page_range range, bool is_moving)
{
	struct page_cursor cursor = cursor_over_range(range, false);
	union ledger_entry first = {0};

	while (page_cursor_next(&cursor)) {
		union ledger_entry entry = {.value = cursor.value};

		if (cursor.key == range.first)
			first = entry;
		entry.is_moving = is_moving;
		if (entry.kind != LEDGER_OURS)
			(void)page_cursor_put(&cursor, entry.value);
	}
	return first;
}

void ranges_forget(void)
{
	struct page_cursor cursor =
		cursor_over_range((struct page_range){0, PAGE_TABLE_KEYS}, false);

	while (page_cursor_next(&cursor))
		if (cursor.value != PAGE_TABLE_OURS)
			(void)page_cursor_put(&cursor, 0);
}
