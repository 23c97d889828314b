#include "heap/watched_blocks.h"

#include "format/memory_format.h"
#include "heap/heap.h"
#include "os/page_table.h"
#include "session/clock.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

/* Larger blocks mostly come straight from the kernel, and reading them all would take long. */
#define LARGEST_CLEARED ((uint64_t)128 << 10)
#define LARGEST_MARKED ((uint64_t)1 << 20)
#define WORDS_PER_ENTRY 64U

/* A time of birth is spread over the fields of a struct block, so that it fits a shadow's cell. */
#define BIRTH_SIZE_BITS 12
#define BIRTH_OWNER_BITS 16
#define BIRTH_COUNTERS_BITS 27
#define BIRTH_BITS (BIRTH_SIZE_BITS + BIRTH_OWNER_BITS + BIRTH_COUNTERS_BITS)
#define LOW_BITS(value, count) ((value) & (((uint64_t)1 << (count)) - 1))

bool watches_blocks;

static struct page_table pool_words, malloc_words;
static struct shadow *births[HEAP_LIMIT];

void watched_blocks_reset(void)
{
	watches_blocks = session.options->scan || session.options->lifetimes;
	scan_directory.pool_words = (uintptr_t)&pool_words;
	scan_directory.malloc_words = (uintptr_t)&malloc_words;
	page_table_fill(&pool_words, 0, PAGE_TABLE_KEYS, 0);
	page_table_fill(&malloc_words, 0, PAGE_TABLE_KEYS, 0);
	for (size_t i = 0; i < HEAP_LIMIT; i++) {
		if (births[i] != NULL)
			shadow_delete(births[i]);
		births[i] = NULL;
	}
}

void watched_resize_begin(void)
{
	FETCH_ADD(scan_directory.resizing, 1);
}

void watched_resize_end(void)
{
	FETCH_ADD(scan_directory.resizing, UINT32_MAX);
}

/* ---- What would mislead the scanner ---- */

/*
 * A reused chunk still holds its last block's pointers, which would keep lost blocks alive. It is
 * read first, so that untouched pages stay so; an allocator's fill pattern stays too.
 */
static void clear_stale_words(uintptr_t address, uint64_t size)
{
	uintptr_t *words = (uintptr_t *)address;
	const uintptr_t repeater = UINTPTR_MAX / UINT8_MAX;

	for (size_t i = 0; i < size / WORD_BYTES; i++)
		if (words[i] != (words[i] & UINT8_MAX) * repeater)
			words[i] = 0;
}

static void set_word_bits(page_entry *entry, uint64_t key, uint64_t first, uint64_t end,
			  bool is_set)
{
	const uint64_t low = MAX_OF(first, key * WORDS_PER_ENTRY) % WORDS_PER_ENTRY;
	const uint64_t high = MIN_OF(end - key * WORDS_PER_ENTRY, WORDS_PER_ENTRY);
	const uint64_t bits = UINT64_MAX << low & UINT64_MAX >> (WORDS_PER_ENTRY - high);

	for (;;) {
		const uint64_t old = LOAD_ACQUIRE(*entry);
		const uint64_t new = is_set ? old | bits : old & ~bits;

		if (new == old || COMPARE_AND_SWAP(*entry, old, new))
			return;
	}
}

static void mark_words(struct page_table *table, uintptr_t address, uint64_t size)
{
	const uint64_t first = ((uint64_t)address + WORD_BYTES - 1) / WORD_BYTES;
	const uint64_t end = (address + MIN_OF(size, LARGEST_MARKED)) / WORD_BYTES;

	for (uint64_t key = first / WORDS_PER_ENTRY; first < end && key * WORDS_PER_ENTRY < end;
	     key++) {
		page_entry *entry = page_table_leaf(table, key);

		if (entry != NULL)
			set_word_bits(entry, key, first, end, true);
	}
}

void watched_forget_pool_words(uintptr_t address, uint64_t size)
{
	const uint64_t first = address / WORD_BYTES;
	const uint64_t end = (address + size) / WORD_BYTES;
	struct page_cursor cursor = {.table = &pool_words,
				     .key = first / WORDS_PER_ENTRY,
				     .end = (end + WORDS_PER_ENTRY - 1) / WORDS_PER_ENTRY};

	while (LOAD_ACQUIRE(pool_words.root) != 0 && first < end && page_cursor_next(&cursor))
		set_word_bits(cursor.entry, cursor.key, first, end, false);
}

static enum scan_heap_kind scanned_kind(const struct action *action)
{
	return session.options->scan && action->heap < COUNT_OF(scan_directory.heaps)
		       ? scan_directory.heaps[action->heap].kind
		       : SCAN_HEAP_NONE;
}

void watched_clear_block(const struct action *action, uintptr_t address, uint64_t size)
{
	/* A user's SPEC may name a function that fills its block, and so does mi_strdup. */
	if (scanned_kind(action) == SCAN_HEAP_MALLOC && size <= LARGEST_CLEARED && address != 0 &&
	    address % WORD_BYTES == 0 && action->rule->shipped_set != NULL &&
	    !(action->rule->uses & OPERAND_BIT(OPERAND_STRLEN)))
		clear_stale_words(address, size);
}

/* ---- Lifetimes ---- */

static void note_birth(size_t heap, uintptr_t address)
{
	const uint64_t ticks = LOW_BITS(clock_ticks(), BIRTH_BITS);
	const uint64_t high = ticks >> (BIRTH_SIZE_BITS + BIRTH_OWNER_BITS);
	const struct block birth = {
		.counters = (profile_ref)((high | 1U << BIRTH_COUNTERS_BITS) * REFS_PER_COUNTERS),
		.owner = (uint32_t)LOW_BITS(ticks >> BIRTH_SIZE_BITS, BIRTH_OWNER_BITS),
		.size = LOW_BITS(ticks, BIRTH_SIZE_BITS),
	};
	const struct heap_plan *plan = &session.heaps[heap];
	struct block displaced;

	if (LOAD_ACQUIRE(births[heap]) == NULL) {
		struct shadow *fresh = shadow_new(plan->is_standard, &plan->is_widely_spaced);

		if (fresh != NULL && !COMPARE_AND_SWAP(births[heap], NULL, fresh))
			shadow_delete(fresh);
	}
	if (births[heap] != NULL)
		(void)shadow_put(births[heap], address, birth, &displaced);
}

void watched_block_begin(const struct action *action, uintptr_t address, uint64_t size)
{
	if (scanned_kind(action) == SCAN_HEAP_POOL) {
		mark_words(&pool_words, address, size);
	} else if (scanned_kind(action) == SCAN_HEAP_MALLOC) {
		watched_forget_pool_words(address, size);
		if (record_store->header->flags & PROFILE_ATTACHED)
			mark_words(&malloc_words, address, size);
	}
	if (session.options->lifetimes && LOAD_ACQUIRE(heap_tables[action->heap]) != NULL &&
	    (!sampling_is_on(action->sampling) ||
	     shadow_holds(heap_tables[action->heap]->shadow, address)))
		note_birth(action->heap, address);
}

void watched_block_end(struct thread_state *thread, size_t heap, uintptr_t address,
		       struct block block)
{
	struct shadow *table = LOAD_ACQUIRE(births[heap]);
	const struct block birth = table != NULL && block.counters != 0
					   ? shadow_take(table, address)
					   : (struct block){0};

	if (birth.counters == 0)
		return;
	const uint64_t born = (uint64_t)(birth.counters / REFS_PER_COUNTERS)
				      << (BIRTH_SIZE_BITS + BIRTH_OWNER_BITS) |
			      (uint64_t)birth.owner << BIRTH_SIZE_BITS | birth.size;
	const uint64_t ticks = LOW_BITS(clock_ticks() - born, BIRTH_BITS);
	/* Another core's counter may be a little behind. */
	const uint64_t ns = ticks >> (BIRTH_BITS - 1) == 0 ? clock_to_ns(ticks) : 0;
	const uint32_t bucket = ns != 0 ? 64 - (uint32_t)__builtin_clzll(ns) : 0;
	struct profile_lifetimes *lifetimes = cct_lifetimes_for(
		&thread->cct, block.counters, MIN_OF(bucket, PROFILE_LIFETIME_BUCKETS - 1));

	if (lifetimes == NULL)
		return;
	counter_add(&lifetimes->count,
		    sampling_weight(session.allocation_sampling, block.size).count);
	counter_add(&lifetimes->total_ns, ns);
	counter_add(&lifetimes->samples, 1);
}
