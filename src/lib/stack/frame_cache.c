#include "stack/frame_cache.h"

#include "os/vm.h"
#include "unwind/thunks.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define FIRST_ENTRIES 512
/* In place of a pc. No code lies there. */
#define FORGOTTEN_PC ((uintptr_t)1)
#define UNFINISHED_PC ((uintptr_t)2)

struct frame_cache *frame_caches[PC_KINDS];
static uint32_t forget_count;

static size_t table_bytes(size_t entries)
{
	const size_t bytes = sizeof(struct frame_cache) + entries * sizeof(struct cached_frame);

	/* A walk's loads depend on each other, so TLB misses add up: use a huge page. */
	return bytes < HUGE_PAGE_BYTES / 4 ? bytes : MAX_OF(bytes, HUGE_PAGE_BYTES);
}

static struct frame_cache *new_table(size_t entries)
{
	struct frame_cache *table = vm_map_dense(table_bytes(entries));

	if (table != NULL)
		table->mask = entries - 1;
	return table;
}

bool frame_cache_init(void)
{
	for (enum pc_kind use = 0; use < PC_KINDS; use++) {
		if (frame_caches[use] == NULL)
			frame_caches[use] = new_table(FIRST_ENTRIES);
		if (frame_caches[use] == NULL)
			return false;
	}
	return true;
}

static bool claim(struct frame_cache *table, struct cached_frame *entry)
{
	const uintptr_t pc = LOAD_ACQUIRE(entry->pc);

	if (pc > FORGOTTEN_PC || !COMPARE_AND_SWAP(entry->pc, pc, UNFINISHED_PC))
		return false;
	FETCH_ADD(table->count, pc == 0);
	return true;
}

/* Never fills the table, so that every search ends. */
static void put(struct frame_cache *table, struct cached_frame site)
{
	if (LOAD_ACQUIRE(table->count) > table->mask / 2)
		return;
	for (size_t i = frame_cache_hash(site.pc);; i++) {
		struct cached_frame *entry = &table->entries[i & table->mask];

		if (!claim(table, entry))
			continue;
		entry->ref = site.ref;
		entry->rule = site.rule;
		STORE_RELEASE(entry->pc, site.pc);
		return;
	}
}

/* Goes downwards, so that a run of forgotten entries before an empty one becomes empty whole. */
static void forget_in(struct frame_cache *table, uintptr_t start, uintptr_t end)
{
	for (size_t i = table->mask + 1; i-- > 0;) {
		struct cached_frame *entry = &table->entries[i];
		uintptr_t pc = LOAD_ACQUIRE(entry->pc);

		if (pc == 0)
			continue;
		if (thunks_hold(pc))
			pc = thunk_return_address(pc);
		if (pc > UNFINISHED_PC && pc >= start && pc <= end)
			STORE_RELEASE(entry->pc, FORGOTTEN_PC);
		if (LOAD_ACQUIRE(entry->pc) == FORGOTTEN_PC &&
		    LOAD_ACQUIRE(table->entries[(i + 1) & table->mask].pc) == 0 &&
		    COMPARE_AND_SWAP(entry->pc, FORGOTTEN_PC, 0))
			FETCH_ADD(table->count, SIZE_MAX);
	}
}

/* The old table stays mapped: another thread may be searching it. */
static void grow(enum pc_kind use, struct frame_cache *old)
{
	const uint32_t count_before = LOAD_ACQUIRE(forget_count);
	const size_t entries = (old->mask + 1) * (old->mask < 4096 ? 4 : 2);
	struct frame_cache *table = new_table(entries);

	if (table == NULL)
		return;
	for (size_t i = 0; i <= old->mask; i++) {
		const uintptr_t pc = LOAD_ACQUIRE(old->entries[i].pc);

		if (pc > UNFINISHED_PC)
			put(table,
			    (struct cached_frame){pc, old->entries[i].ref, old->entries[i].rule});
	}
	if (!COMPARE_AND_SWAP(frame_caches[use], old, table))
		vm_unmap(table, table_bytes(entries));
	else if (LOAD_ACQUIRE(forget_count) != count_before)
		forget_in(table, 0, UINTPTR_MAX);
}

static struct cached_frame describe(enum pc_kind use, uintptr_t pc)
{
	struct frame frame;

	frame_describe(pc, use != PC_RETURN_ADDRESS, &frame);

	struct cached_frame site = {.pc = pc, .rule = compact_rule_of(&frame)};
	const struct module *module = frame.module;

	if (frame.kind == FRAME_NOT_CODE || (module != NULL && module->is_ours))
		return site;
	const profile_ref owner = module != NULL ? LOAD_ACQUIRE(module->record) : 0;

	site.ref = record_add_site(&(struct profile_site){
		.address = owner != 0 ? pc - module->bias : pc,
		.owner = owner,
		.kind = use == PC_FUNCTION   ? PROFILE_SITE_FUNCTION
			: frame.follows_call ? PROFILE_SITE_RETURN
					     : PROFILE_SITE_EXACT,
	});
	if (site.ref == 0)
		site.ref = SITE_UNRECORDED;
	return site;
}

COLD struct cached_frame frame_cache_add(enum pc_kind use, uintptr_t pc)
{
	struct cached_frame site =
		thunks_hold(pc) ? frame_cache_get(PC_RETURN_ADDRESS, thunk_return_address(pc))
				: describe(use, pc);
	struct frame_cache *table = LOAD_ACQUIRE(frame_caches[use]);

	site.pc = pc;
	/* A walk by frame pointers can meet any garbage, which must not fill the table. */
	if (site.rule.kind == COMPACT_NOT_CODE)
		return site;
	if (LOAD_ACQUIRE(table->count) >= table->mask / 3)
		grow(use, table);
	put(LOAD_ACQUIRE(frame_caches[use]), site);
	return site;
}

void frame_cache_forget(uintptr_t start, uintptr_t end)
{
	FETCH_ADD(forget_count, 1);
	for (enum pc_kind use = 0; use < PC_KINDS; use++)
		if (LOAD_ACQUIRE(frame_caches[use]) != NULL)
			forget_in(LOAD_ACQUIRE(frame_caches[use]), start, end);
}

enum search_result stack_search(struct stack_memory *memory, struct frame_cursor frame,
				const uintptr_t *return_slot)
{
	struct stack_span span = stack_span_at(memory, (uintptr_t)frame.return_slot);
	bool callee_is_ours = false;
	bool guessed = false;

	while (frame.return_slot != return_slot) {
		const struct cached_frame site =
			frame_cache_get(PC_RETURN_ADDRESS, *frame.return_slot);
		const bool was_below = frame.return_slot < return_slot;

		if (site.rule.kind == COMPACT_SIGNAL)
			return SEARCH_SIGNAL;
		guessed |= site.rule.kind == COMPACT_GUESSED;
		if (site.rule.kind == COMPACT_OUTERMOST)
			return guessed ? SEARCH_UNSURE : SEARCH_MISSED;
		if (!compact_rule_follow(site.rule, &span, &frame))
			return SEARCH_UNSURE;
		if (was_below && frame.return_slot > return_slot)
			return guessed ? SEARCH_UNSURE : SEARCH_MISSED;
		callee_is_ours = site.ref == 0;
	}
	if (callee_is_ours)
		return SEARCH_MET_ABOVE_OURS;
	/* Code without rules may have left the frame pointer of our own frame as it was. */
	return guessed ? SEARCH_UNSURE : SEARCH_MET;
}
