#include "shadow/pool_index.h"

#include "os/vm.h"

#include "base/hit_path.h"

#define ENTRIES (1U << 17)
/* A pool's entries lie within this many of its hash. */
#define WINDOW 128U
#define FEW_GROUPS 16U
#define LEVELS 6

_Static_assert(ENTRIES <= POOL_OWNERS, "an entry must fit a cell's owner");

/*
 * A set of groups. It moves up through ever larger tables, and a reset takes it back to the first.
 * None is unmapped, since a reset may race with the thread that fills it.
 */
struct pool_entry {
	uint32_t level;
	uint32_t count;
	uintptr_t last_group;
	uintptr_t few[FEW_GROUPS];
	uintptr_t *tables[LEVELS];
};

struct pool_index {
	uintptr_t keys[ENTRIES]; /* the complement of the pool, so that 0 is an unused entry */
	uint32_t threads[ENTRIES];
	uint32_t highest_used, lowest_used_complement;
	struct pool_entry entries[ENTRIES];
};

struct pool_index *pool_index_new(void)
{
	return vm_map(sizeof(struct pool_index));
}

static uint32_t spread(uintptr_t value)
{
	return (uint32_t)((uint64_t)value * 0x9e3779b97f4a7c15U >> 36);
}

static size_t level_size(uint32_t level)
{
	static const size_t sizes[LEVELS] = {FEW_GROUPS, 1 << 9,  1 << 13,
					     1 << 17,    1 << 21, 1 << 25};

	return sizes[level];
}

static uintptr_t *table_at(struct pool_entry *entry, uint32_t level)
{
	return level == 0 ? entry->few : entry->tables[level];
}

static bool put_group(uintptr_t *table, size_t size, uintptr_t group)
{
	for (size_t i = 0; i < size; i++) {
		uintptr_t *slot = &table[(spread(group) + i) & (size - 1)];

		if (*slot == group)
			return false;
		if (*slot == 0) {
			*slot = group;
			return true;
		}
	}
	return false;
}

static bool move_up(struct pool_entry *entry, uint32_t level)
{
	uintptr_t *old = table_at(entry, level);

	if (level >= LEVELS - 1)
		return false;
	if (entry->tables[level + 1] == NULL)
		entry->tables[level + 1] = vm_map(level_size(level + 1) * sizeof(*old));
	if (entry->tables[level + 1] == NULL)
		return false;
	for (size_t i = 0; i < level_size(level); i++) {
		if (old[i] != 0)
			(void)put_group(entry->tables[level + 1], level_size(level + 1), old[i]);
		old[i] = 0;
	}
	STORE_RELEASE(entry->level, level + 1);
	return true;
}

static bool add_group(struct pool_entry *entry, uintptr_t group)
{
	uint32_t level = LOAD_ACQUIRE(entry->level);

	if (entry->last_group == group)
		return true;
	if (entry->count >= level_size(level) / 4 * 3 && !move_up(entry, level++))
		return false;
	entry->count += put_group(table_at(entry, level), level_size(level), group);
	entry->last_group = group;
	return true;
}

static bool is_entry_of(const struct pool_index *pools, uint32_t index, uintptr_t pool,
			uint32_t thread)
{
	return LOAD_ACQUIRE(pools->keys[index]) == ~pool &&
	       LOAD_ACQUIRE(pools->threads[index]) == thread + 1;
}

static void raise_to(uint32_t *place, uint32_t value)
{
	for (uint32_t old = LOAD_ACQUIRE(*place); old < value; old = LOAD_ACQUIRE(*place))
		(void)COMPARE_AND_SWAP(*place, old, value);
}

/*
 * Takes the first unused entry without looking beyond it. A recorder can so come to have two for
 * one pool, which does no harm: a reset visits the whole window.
 */
static uint32_t find_entry(struct pool_index *pools, uintptr_t pool, uint32_t thread)
{
	for (uint32_t i = 0; i < WINDOW; i++) {
		const uint32_t index = (spread(pool) + i) % ENTRIES;

		if (is_entry_of(pools, index, pool, thread))
			return index;
		if (LOAD_ACQUIRE(pools->keys[index]) == 0 &&
		    COMPARE_AND_SWAP(pools->keys[index], 0, ~pool)) {
			STORE_RELEASE(pools->threads[index], thread + 1);
			raise_to(&pools->highest_used, index);
			raise_to(&pools->lowest_used_complement, ~index);
			return index;
		}
	}
	return ENTRIES;
}

bool pool_index_add(struct pool_index *pools, uintptr_t pool, uint32_t thread, uintptr_t group,
		    uint32_t *owner)
{
	uint32_t index = *owner % ENTRIES;

	if (~pool == 0)
		return false;
	if (!is_entry_of(pools, index, pool, thread))
		index = find_entry(pools, pool, thread);
	if (index == ENTRIES)
		return false;
	*owner = POOL_OWNERS + index;
	return add_group(&pools->entries[index], group);
}

uint32_t pool_index_thread(const struct pool_index *pools, uint32_t owner)
{
	return LOAD_ACQUIRE(pools->threads[owner - POOL_OWNERS]) - 1;
}

uintptr_t pool_index_pool(const struct pool_index *pools, uint32_t owner)
{
	return ~LOAD_ACQUIRE(pools->keys[owner - POOL_OWNERS]);
}

static void reset_entry(struct pool_index *pools, uint32_t index, struct shadow *shadow,
			block_visitor *taken, void *context)
{
	struct pool_entry *entry = &pools->entries[index];
	const uint32_t level = LOAD_ACQUIRE(entry->level);
	uintptr_t *table = table_at(entry, level);

	for (size_t i = 0; i < level_size(level); i++) {
		const uintptr_t group = table[i];

		if (group == 0)
			continue;
		table[i] = 0;
		shadow_take_group(shadow, group, POOL_OWNERS + index, taken, context);
	}
	entry->level = 0;
	entry->count = 0;
	entry->last_group = 0;
	STORE_RELEASE(pools->threads[index], 0);
	STORE_RELEASE(pools->keys[index], 0);
}

void pool_index_reset(struct pool_index *pools, const uintptr_t *pool, struct shadow *shadow,
		      block_visitor *taken, void *context)
{
	const uint32_t lowest = ~LOAD_ACQUIRE(pools->lowest_used_complement);

	if (lowest >= ENTRIES)
		return;
	const uint32_t first = pool != NULL ? spread(*pool) : lowest;
	const uint32_t count =
		pool != NULL ? WINDOW : LOAD_ACQUIRE(pools->highest_used) - lowest + 1;

	for (uint32_t i = 0; i < count; i++) {
		const uint32_t index = (first + i) % ENTRIES;
		const uintptr_t key = LOAD_ACQUIRE(pools->keys[index]);

		if (key != 0 && (pool == NULL || key == ~*pool))
			reset_entry(pools, index, shadow, taken, context);
	}
}
