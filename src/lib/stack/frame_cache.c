#include "stack/frame_cache.h"

#include "os/syscall.h"
#include "unwind/thunks.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define FIRST_ENTRIES 512
/* In place of a pc: an entry that is being written, or was forgotten. No code lies there. */
#define UNUSABLE_PC ((uintptr_t)1)

struct site_table *site_tables[SITE_USES];
static uint32_t forgettings;

static size_t table_bytes(size_t entries)
{
	const size_t bytes = sizeof(struct site_table) + entries * sizeof(struct site);

	/* A walk waits for one entry after another, so a large table gets a huge page. */
	return bytes < HUGE_PAGE_BYTES / 4 ? bytes : MAX_OF(bytes, HUGE_PAGE_BYTES);
}

static struct site_table *new_table(size_t entries)
{
	struct site_table *table = sys_map_dense(table_bytes(entries));

	if (table != NULL)
		table->mask = entries - 1;
	return table;
}

bool sites_init(void)
{
	for (enum site_use use = 0; use < SITE_USES; use++) {
		if (site_tables[use] == NULL)
			site_tables[use] = new_table(FIRST_ENTRIES);
		if (site_tables[use] == NULL)
			return false;
	}
	return true;
}

/* Never fills the table, so that every search ends. */
static void put(struct site_table *table, struct site site)
{
	if (LOAD(table->count) > table->mask / 2 || FETCH_ADD(table->count, 1) > table->mask / 2)
		return;
	for (size_t i = sites_hash(site.pc);; i++) {
		struct site *entry = &table->entries[i & table->mask];

		if (!COMPARE_AND_SWAP(entry->pc, 0, UNUSABLE_PC))
			continue;
		entry->ref = site.ref;
		entry->shortcut = site.shortcut;
		PUBLISH(entry->pc, site.pc);
		return;
	}
}

static void forget_in(struct site_table *table, uintptr_t start, uintptr_t end)
{
	for (size_t i = 0; i <= table->mask; i++) {
		uintptr_t pc = LOAD(table->entries[i].pc);

		if (pc != 0 && thunks_hold(pc))
			pc = thunk_return_address(pc);
		if (pc != 0 && pc >= start && pc <= end)
			PUBLISH(table->entries[i].pc, UNUSABLE_PC);
	}
}

/* The old table stays mapped: another thread may be searching it. */
static void grow(enum site_use use, struct site_table *old)
{
	const uint32_t forgettings_before = LOAD(forgettings);
	const size_t entries = (old->mask + 1) * (old->mask < 4096 ? 4 : 2);
	struct site_table *table = new_table(entries);

	if (table == NULL)
		return;
	for (size_t i = 0; i <= old->mask; i++) {
		const uintptr_t pc = LOAD(old->entries[i].pc);

		if (pc > UNUSABLE_PC)
			put(table,
			    (struct site){pc, old->entries[i].ref, old->entries[i].shortcut});
	}
	if (!COMPARE_AND_SWAP(site_tables[use], old, table))
		sys_unmap(table, table_bytes(entries));
	else if (LOAD(forgettings) != forgettings_before)
		forget_in(table, 0, UINTPTR_MAX);
}

static struct site describe(enum site_use use, uintptr_t pc)
{
	struct frame frame;

	frame_describe(pc, use == SITES_INTERRUPTED, &frame);

	struct site site = {.pc = pc, .shortcut = shortcut_of(&frame)};
	const struct module *module = frame.module;

	if (frame.kind == FRAME_NOT_CODE || (module != NULL && module->is_ours))
		return site;
	const profile_ref owner = module != NULL ? LOAD(module->record) : 0;

	site.ref = record_add_site(&(struct profile_site){
		.address = owner != 0 ? pc - module->bias : pc,
		.owner = owner,
		.kind = frame.follows_call ? PROFILE_SITE_RETURN : PROFILE_SITE_EXACT,
	});
	if (site.ref == 0)
		site.ref = SITE_UNRECORDED;
	return site;
}

RARE struct site sites_add(enum site_use use, uintptr_t pc)
{
	struct site site = thunks_hold(pc) ? sites_find(SITES_RETURNED_TO, thunk_return_address(pc))
					   : describe(use, pc);
	struct site_table *table = LOAD(site_tables[use]);

	site.pc = pc;
	/* Whatever lies on a stack where a guess goes wrong must not fill the table. */
	if (site.shortcut.kind == SHORTCUT_NOT_CODE)
		return site;
	if (LOAD(table->count) >= table->mask / 3)
		grow(use, table);
	put(LOAD(site_tables[use]), site);
	return site;
}

void sites_forget(uintptr_t start, uintptr_t end)
{
	FETCH_ADD(forgettings, 1);
	for (enum site_use use = 0; use < SITE_USES; use++)
		if (LOAD(site_tables[use]) != NULL)
			forget_in(LOAD(site_tables[use]), start, end);
}

enum search_result sites_search(struct stack_memory *memory, struct short_frame frame,
				const uintptr_t *slot)
{
	struct stack_span span = stack_span_at(memory, (uintptr_t)frame.slot);
	bool callee_is_ours = false;
	bool guessed = false;

	while (frame.slot != slot) {
		const struct site site = sites_find(SITES_RETURNED_TO, *frame.slot);
		const bool was_below = frame.slot < slot;

		if (site.shortcut.kind == SHORTCUT_SIGNAL)
			return SEARCH_SIGNAL;
		guessed |= site.shortcut.kind == SHORTCUT_GUESSED;
		if (site.shortcut.kind == SHORTCUT_OUTERMOST)
			return guessed ? SEARCH_UNSURE : SEARCH_MISSED;
		if (!shortcut_follow(site.shortcut, &span, &frame))
			return SEARCH_UNSURE;
		if (was_below && frame.slot > slot)
			return guessed ? SEARCH_UNSURE : SEARCH_MISSED;
		callee_is_ours = site.ref == 0;
	}
	return callee_is_ours ? SEARCH_MET_ABOVE_OURS : SEARCH_MET;
}
