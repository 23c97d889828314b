#include "writer/latency_table.h"

#include "os/vm.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define FIRST_ENTRIES 256U
#define MAX_ENTRIES (1U << 24)
#define SLOWEST_ROW ((1U << LATENCY_ROW_BITS) - 1)

/* So that latency_add needs no test for a table that has no memory yet. */
static struct latency_entry no_entries[1];

void latency_table_start(struct latency_table *table, struct store *store, struct item_owner owner)
{
	if (table->mask == 0)
		table->entries = no_entries;
	else if (table->count > 0)
		__builtin_memset(table->entries, 0, (table->mask + 1) * sizeof(*table->entries));
	table->count = 0;
	table->store = store;
	table->owner = owner;
	table->rows = table->slowest = (struct chunk_writer){0};
}

/* The entry with that tag, or the empty one where it belongs. */
static struct latency_entry *find(struct latency_entry *entries, size_t mask, uint64_t tag)
{
	size_t i =
		latency_hash((uintptr_t)(tag >> LATENCY_ROW_BITS), tag % (1U << LATENCY_ROW_BITS));

	while (entries[i & mask].tag != tag && entries[i & mask].tag != 0)
		i++;
	return &entries[i & mask];
}

COLD static bool grow(struct latency_table *table)
{
	struct latency_entry *old = table->entries;
	const size_t old_size = table->mask + 1;
	const size_t size = MAX_OF(2 * old_size, FIRST_ENTRIES);
	struct latency_entry *entries = size <= MAX_ENTRIES ? vm_map(size * sizeof(*old)) : NULL;

	if (entries == NULL)
		return false;
	for (size_t i = 0; i < old_size; i++)
		if (old[i].tag != 0)
			*find(entries, size - 1, old[i].tag) = old[i];
	table->entries = entries;
	SIGNAL_FENCE();
	table->mask = size - 1;
	if (old != no_entries)
		vm_unmap(old, old_size * sizeof(*old));
	return true;
}

static struct latency_entry *insert(struct latency_table *table, struct latency_entry fields)
{
	struct latency_entry *entry = find(table->entries, table->mask, fields.tag);

	table->count++;
	entry->counts = fields.counts;
	entry->slowest = fields.slowest;
	entry->floor_ns = fields.floor_ns;
	SIGNAL_FENCE();
	entry->tag = fields.tag;
	return entry;
}

/* A merged thread may have the item already. Else it is zeroed, and `room` is to be published. */
static void *find_or_reserve(struct latency_table *table, struct profile_index_key key, size_t size,
			     struct writer_room *room)
{
	const enum profile_chunk_type type = (uint16_t)key.kind;
	const profile_ref known = table->owner.writer != 0 ? index_find(key) : 0;

	*room = (struct writer_room){0};
	if (known != 0)
		return store_item(table->store, known);
	*room = writer_reserve(type == PROFILE_CHUNK_SLOWEST ? &table->slowest : &table->rows,
			       (struct writer_target){table->store, type, table->owner.thread},
			       size);
	return room->item;
}

static void publish(const struct latency_table *table, struct profile_index_key key, size_t size,
		    struct writer_room room)
{
	if (room.item == NULL)
		return;
	writer_publish(room, size);
	if (table->owner.writer != 0)
		(void)index_add(key, room.ref);
}

static struct profile_slow_call *slowest_of(struct latency_table *table, profile_ref probe)
{
	const uint64_t tag = latency_tag(probe, SLOWEST_ROW);
	const size_t size = PROFILE_SLOW_CALLS * sizeof(struct profile_slow_call);
	struct profile_slow_call *calls = find(table->entries, table->mask, tag)->slowest;

	if (calls != NULL)
		return calls;
	const struct profile_index_key key =
		index_key_of_counters(PROFILE_CHUNK_SLOWEST, 0, table->owner, probe);
	struct writer_room room;

	calls = find_or_reserve(table, key, size, &room);
	if (calls == NULL)
		return NULL;
	publish(table, key, size, room);
	return insert(table, (struct latency_entry){.tag = tag, .slowest = calls})->slowest;
}

/* NULL when there is no room. */
COLD static struct latency_entry *add_row(struct latency_table *table, struct timed_call call,
					  uint32_t row)
{
	static profile_u64 unrecorded[PROFILE_LATENCY_ROW];
	struct latency_entry fields = {latency_tag((uintptr_t)call.owner, row), unrecorded, NULL,
				       UINT64_MAX};

	if (2 * (table->count + 2) > table->mask && !grow(table))
		return NULL;
	/* The calibration's calls belong to no probe, but must cost what others do. */
	if (call.counters->probe == 0)
		return insert(table, fields);

	const profile_ref node =
		call.owner == call.counters ? call.counters->node : PROFILE_ROOT_NO_STACK;
	const struct profile_index_key key = index_key_of_counters(
		PROFILE_CHUNK_LATENCIES, row, table->owner, index_pair(node, call.counters->probe));
	struct writer_room room;
	struct profile_latencies *item = find_or_reserve(table, key, sizeof(*item), &room);

	if (item == NULL)
		return NULL;
	item->node = node;
	item->probe = call.counters->probe;
	item->first_bucket = (uint64_t)row * PROFILE_LATENCY_ROW;
	publish(table, key, sizeof(*item), room);
	fields.counts = item->counts;
	/* Under --every, the calls that were drawn have the stacks. */
	if (call.counters->node != PROFILE_ROOT_EXACT)
		fields.slowest = slowest_of(table, call.counters->probe);
	if (fields.slowest != NULL)
		fields.floor_ns = 0;
	return insert(table, fields);
}

static struct profile_slow_call *quickest(struct profile_slow_call *calls)
{
	struct profile_slow_call *least = calls;

	for (size_t i = 1; i < PROFILE_SLOW_CALLS; i++)
		if (calls[i].ns < least->ns)
			least = &calls[i];
	return least;
}

/* Returns the duration that a later call must exceed. */
static uint64_t offer_slow_call(struct profile_slow_call *calls, struct timed_call call)
{
	struct profile_slow_call *replaced = quickest(calls);

	if (call.ns <= replaced->ns)
		return replaced->ns;
	STORE_RELEASE(replaced->ns, 0);
	STORE_RELEASE(replaced->node, call.counters->node);
	STORE_RELEASE(replaced->probe, call.counters->probe);
	STORE_RELEASE(replaced->ns, call.ns);
	return quickest(calls)->ns;
}

void latency_add_slow(struct latency_table *table, const void *owner,
		      const struct profile_calls *counters, uint64_t ns)
{
	const struct timed_call call = {owner, counters, ns};
	const uint32_t bucket = latency_bucket(ns);
	const uint32_t row = bucket / PROFILE_LATENCY_ROW;
	struct latency_entry *entry =
		find(table->entries, table->mask, latency_tag((uintptr_t)owner, row));

	/* The reader notices a call that found no room: the histogram has fewer than were timed. */
	if (entry->tag == 0 && (entry = add_row(table, call, row)) == NULL)
		return;
	entry->counts[bucket % PROFILE_LATENCY_ROW]++;
	if (ns > entry->floor_ns)
		entry->floor_ns = offer_slow_call(entry->slowest, call);
}
