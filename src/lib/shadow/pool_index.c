#include "shadow/pool_index.h"

#include "os/vm.h"

#include "base/hit_path.h"

/* The entries lie in hash tables of 2^9, 2^11 ... 2^17, each mapped when the one before is crowded.
 */
#define TABLES 5U
#define FIRST_TABLE_ENTRIES 512U
/* A pool's entries lie within this many of its hash. */
#define WINDOW 32U
#define FEW_GROUPS 16U
#define LEVELS 6

/*
 * A set of groups. It moves up through ever larger tables, and a reset takes it back to the first.
 * None is freed, since a reset may race with the thread that fills it.
 */
struct pool_entry {
	uint32_t level;
	uint32_t count;
	uintptr_t last_group;
	uintptr_t few[FEW_GROUPS];
	uintptr_t *tables[LEVELS];
};

struct pool_key {
	uintptr_t complement; /* of the pool, so that 0 is an unused entry */
	uint32_t thread;      /* plus one */
};

struct pool_index {
	struct pool_key *keys[TABLES]; /* each followed by its entries */
	struct shared_arena arena;
};

/* An entry's number is its table's first number plus its slot. */
#define FIRST_NUMBER(table) (FIRST_TABLE_ENTRIES * ((1U << 2 * (table)) - 1) / 3)

_Static_assert(POOL_OWNERS + FIRST_NUMBER(TABLES) <= CELL_MAX_OWNER, "it must fit a cell");

struct pool_index *pool_index_new(void)
{
	return vm_map(sizeof(struct pool_index));
}

void pool_index_delete(struct pool_index *pools)
{
	shared_arena_deinit(&pools->arena);
	vm_unmap(pools, sizeof(*pools));
}

static uint32_t table_size(uint32_t table)
{
	return FIRST_TABLE_ENTRIES << 2 * table;
}

static uint32_t table_of(uint32_t number)
{
	uint32_t table = 0;

	while (number >= FIRST_NUMBER(table + 1))
		table++;
	return table;
}

static struct pool_key *key_at(const struct pool_index *pools, uint32_t number)
{
	const uint32_t table = table_of(number);

	return LOAD_ACQUIRE(pools->keys[table]) + (number - FIRST_NUMBER(table));
}

static struct pool_entry *entry_at(const struct pool_index *pools, uint32_t number)
{
	const uint32_t table = table_of(number);

	return (struct pool_entry *)(pools->keys[table] + table_size(table)) +
	       (number - FIRST_NUMBER(table));
}

static uint32_t spread(uintptr_t value)
{
	return (uint32_t)((uint64_t)value * 0x9e3779b97f4a7c15U >> 36);
}

static size_t level_size(uint32_t level)
{
	static const size_t sizes[LEVELS] = {FEW_GROUPS, 1 << 8,  1 << 12,
					     1 << 16,    1 << 20, 1 << 25};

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

static bool move_up(struct pool_index *pools, struct pool_entry *entry, uint32_t level)
{
	uintptr_t *old = table_at(entry, level);

	if (level >= LEVELS - 1)
		return false;
	if (entry->tables[level + 1] == NULL)
		entry->tables[level + 1] =
			shared_arena_alloc(&pools->arena, level_size(level + 1) * sizeof(*old), 16);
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

static bool add_group(struct pool_index *pools, struct pool_entry *entry, uintptr_t group)
{
	uint32_t level = LOAD_ACQUIRE(entry->level);

	if (entry->last_group == group)
		return true;
	if (entry->count >= level_size(level) / 4 * 3 && !move_up(pools, entry, level++))
		return false;
	entry->count += put_group(table_at(entry, level), level_size(level), group);
	entry->last_group = group;
	return true;
}

static bool is_key_of(const struct pool_key *key, uintptr_t pool, uint32_t thread)
{
	return LOAD_ACQUIRE(key->complement) == ~pool && LOAD_ACQUIRE(key->thread) == thread + 1;
}

/* The last table has a wider window, for a pool that hundreds of threads share. */
static uint32_t window_in(uint32_t table)
{
	return table == TABLES - 1 ? 32 * WINDOW : WINDOW;
}

static struct pool_key *mapped_keys(struct pool_index *pools, uint32_t table)
{
	const size_t bytes =
		table_size(table) * (sizeof(struct pool_key) + sizeof(struct pool_entry));

	if (LOAD_ACQUIRE(pools->keys[table]) == NULL)
		(void)COMPARE_AND_SWAP(pools->keys[table], NULL,
				       shared_arena_alloc(&pools->arena, bytes, 16));
	return LOAD_ACQUIRE(pools->keys[table]);
}

/*
 * Takes the first unused entry without looking beyond it. A thread can so come to have two for one
 * pool, which does no harm: a reset visits every window. False when there is no room.
 */
static bool find_entry(struct pool_index *pools, uintptr_t pool, uint32_t thread, uint32_t *number)
{
	for (uint32_t table = 0; table < TABLES; table++) {
		struct pool_key *keys = mapped_keys(pools, table);

		for (uint32_t i = 0; keys != NULL && i < window_in(table); i++) {
			const uint32_t slot = (spread(pool) + i) & (table_size(table) - 1);
			struct pool_key *key = &keys[slot];

			*number = FIRST_NUMBER(table) + slot;
			if (is_key_of(key, pool, thread))
				return true;
			if (LOAD_ACQUIRE(key->complement) == 0 &&
			    COMPARE_AND_SWAP(key->complement, 0, ~pool)) {
				STORE_RELEASE(key->thread, thread + 1);
				return true;
			}
		}
		if (keys == NULL)
			break;
	}
	return false;
}

bool pool_index_add(struct pool_index *pools, uintptr_t pool, uint32_t thread, uintptr_t group,
		    uint32_t *owner)
{
	uint32_t number = *owner - POOL_OWNERS;

	if (~pool == 0 || ((*owner == 0 || !is_key_of(key_at(pools, number), pool, thread)) &&
			   !find_entry(pools, pool, thread, &number)))
		return false;
	*owner = POOL_OWNERS + number;
	return add_group(pools, entry_at(pools, number), group);
}

uint32_t pool_index_thread(const struct pool_index *pools, uint32_t owner)
{
	return LOAD_ACQUIRE(key_at(pools, owner - POOL_OWNERS)->thread) - 1;
}

uintptr_t pool_index_pool(const struct pool_index *pools, uint32_t owner)
{
	return ~LOAD_ACQUIRE(key_at(pools, owner - POOL_OWNERS)->complement);
}

static void reset_entry(struct pool_index *pools, uint32_t number, struct shadow *shadow,
			block_visitor *taken, void *context)
{
	struct pool_entry *entry = entry_at(pools, number);
	const uint32_t level = LOAD_ACQUIRE(entry->level);
	uintptr_t *table = table_at(entry, level);

	for (size_t i = 0; i < level_size(level); i++) {
		const uintptr_t group = table[i];

		if (group == 0)
			continue;
		table[i] = 0;
		shadow_take_group(shadow, group, POOL_OWNERS + number, taken, context);
	}
	entry->level = 0;
	entry->count = 0;
	entry->last_group = 0;
	STORE_RELEASE(key_at(pools, number)->thread, 0);
	STORE_RELEASE(key_at(pools, number)->complement, 0);
}

void pool_index_reset(struct pool_index *pools, const uintptr_t *pool, struct shadow *shadow,
		      block_visitor *taken, void *context)
{
	for (uint32_t table = 0; table < TABLES && LOAD_ACQUIRE(pools->keys[table]) != NULL;
	     table++) {
		const uint32_t first = pool != NULL ? spread(*pool) : 0;
		const uint32_t count = pool != NULL ? window_in(table) : table_size(table);

		for (uint32_t i = 0; i < count; i++) {
			const uint32_t slot = (first + i) & (table_size(table) - 1);
			const uintptr_t key = LOAD_ACQUIRE(pools->keys[table][slot].complement);

			if (key != 0 && (pool == NULL || key == ~*pool))
				reset_entry(pools, FIRST_NUMBER(table) + slot, shadow, taken,
					    context);
		}
	}
}
