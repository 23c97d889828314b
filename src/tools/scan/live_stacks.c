#include "scan/live_stacks.h"

#include <stdlib.h>
#include <string.h>

#include "config/options.h"
#include "format/merge_format.h"
#include "reader/metric.h"
#include "scan/chunk_walk.h"
#include "util/xalloc.h"

static void add(struct live_stacks *live, struct live_stack part)
{
	const uint32_t fresh = (uint32_t)live->count;
	const uint32_t index = map_intern(&live->by_key, part.stack, part.probe, fresh);

	if (index >= fresh) {
		APPEND(live->stacks, live->count) = part;
		return;
	}
	struct profile_live *sum = &live->stacks[index].live;

	sum->bytes = value_add(sum->bytes, part.live.bytes);
	sum->count = value_add(sum->count, part.live.count);
	sum->lowest = value_add(sum->lowest, part.live.lowest);
}

static void add_chunk(struct live_stacks *live, const struct chunk_walk *walk, profile_ref process)
{
	for (size_t at = 0; at + sizeof(struct profile_allocations) <= walk->head.used;
	     at += sizeof(struct profile_allocations)) {
		const struct profile_allocations *counters = (const void *)(walk->items + at);
		const int64_t bytes = (int64_t)(counters->bytes - counters->freed_bytes);
		const int64_t count = (int64_t)(counters->calls.count - counters->freed_count);
		const bool is_foreign = counters->flags & PROFILE_FREES_FOR_OTHER;
		const profile_ref ref =
			is_foreign ? counters->calls.node : chunk_walk_ref(walk, at);
		struct profile_calls owner = counters->calls;

		if ((bytes == 0 && count == 0) ||
		    (is_foreign && !item_read(walk->fd, ref, &owner, sizeof(owner))) ||
		    owner.node == PROFILE_ROOT_EXACT)
			continue;
		/* The roots are the same in every process, and nodes are not. */
		const uint64_t stack = (uint64_t)process << 32 | owner.node;

		add(live,
		    (struct live_stack){stack, owner.probe, process, {ref, 0, bytes, count, 0}});
	}
}

/* 0 unless the thread's process is wanted. */
static profile_ref process_of(int fd, profile_ref thread_ref, profile_ref wanted)
{
	struct profile_thread thread;
	struct profile_process process;

	if (!item_read(fd, thread_ref, &thread, sizeof(thread)))
		return 0;
	if (wanted != 0)
		return thread.process == wanted ? wanted : 0;
	return item_read(fd, thread.process, &process, sizeof(process)) &&
			       process.state == PROFILE_PROCESS_RUNNING
		       ? thread.process
		       : 0;
}

/* Their counters also hold what earlier processes left at exit, which would pass for growth. */
static void find_merged(struct map *merged, int fd)
{
	AUTO(chunk_walk_deinit) struct chunk_walk walk;

	chunk_walk_init(&walk, fd);
	while (walk.header.process_count > PROFILE_PROCESSES_KEPT &&
	       chunk_walk_next(&walk, PROFILE_CHUNK_RECORDS) && chunk_walk_read(&walk)) {
		for (size_t at = 0; at + sizeof(struct profile_merged) <= walk.head.used;) {
			const struct profile_merged *record = (const void *)(walk.items + at);

			if (record->record.size == 0 ||
			    record->record.size % PROFILE_REF_BYTES != 0)
				break;
			if (record->record.type == PROFILE_RECORD_MERGED && record->runs > 1)
				(void)map_intern(merged, record->process, 0, 0);
			at += record->record.size;
		}
	}
}

void live_stacks_read(struct live_stacks *live, int fd, profile_ref process)
{
	AUTO(chunk_walk_deinit) struct chunk_walk walk;
	AUTO(map_deinit) struct map processes = {0};
	AUTO(map_deinit) struct map first_threads = {0};
	AUTO(map_deinit) struct map merged = {0};

	*live = (struct live_stacks){0};
	if (process == 0)
		find_merged(&merged, fd);
	chunk_walk_init(&walk, fd);
	while (chunk_walk_next(&walk, PROFILE_CHUNK_ALLOCATIONS)) {
		const profile_ref thread = walk.head.thread;
		profile_ref owner = map_get(&processes, thread, 0);

		if (owner == MAP_ABSENT)
			owner = map_intern(&processes, thread, 0, process_of(fd, thread, process));
		if (owner == 0 || map_get(&merged, owner, 0) != MAP_ABSENT ||
		    !chunk_walk_read(&walk))
			continue;
		live->has_threads |= map_intern(&first_threads, owner, 0, thread) != thread;
		add_chunk(live, &walk, owner);
	}
	/* A free may be read that came after its allocation's counters were. */
	for (size_t i = 0; i < live->count; i++) {
		struct profile_live *row = &live->stacks[i].live;

		row->lowest = row->bytes = MAX_OF(row->bytes, 0);
		row->count = MAX_OF(row->count, 0);
	}
}

void live_stacks_deinit(struct live_stacks *live)
{
	free(live->stacks);
	map_deinit(&live->by_key);
	*live = (struct live_stacks){0};
}

void live_stacks_keep_lowest(struct live_stacks *live, const struct live_stacks *earlier)
{
	for (size_t i = 0; i < live->count; i++) {
		struct live_stack *stack = &live->stacks[i];
		const uint32_t known = map_get(&earlier->by_key, stack->stack, stack->probe);
		const int64_t before = known != MAP_ABSENT ? earlier->stacks[known].live.lowest : 0;

		stack->live.lowest = MIN_OF(stack->live.lowest, before);
	}
}

/*
 * A hash of a node's stack, equal in all threads of a process. `known` has the halves of the hashes
 * so far, so that each node is read once.
 */
static uint64_t stack_hash(struct map *known, struct node_cache *nodes, profile_ref ref,
			   size_t depth)
{
	const uint32_t high = map_get(known, ref, 0);
	struct profile_node node;

	if (high != MAP_ABSENT)
		return (uint64_t)high << 31 | map_get(known, ref, 1);
	if (depth > OPTIONS_MAX_DEPTH || !node_cache_read(nodes, ref, &node))
		return 0;
	const uint64_t hash =
		hash64_pair(stack_hash(known, nodes, node.parent, depth + 1), node.site) >> 2;

	(void)map_intern(known, ref, 0, (uint32_t)(hash >> 31));
	(void)map_intern(known, ref, 1, (uint32_t)hash & INT32_MAX);
	return hash;
}

static void merge_threads(struct live_stacks *live, struct map *known, int fd)
{
	AUTO(live_stacks_deinit) struct live_stacks apart = *live;
	AUTO(memory_release) struct node_cache *nodes = NEW_ARRAY(struct node_cache, 1);

	nodes->fd = fd;
	*live = (struct live_stacks){0};
	for (size_t i = 0; i < apart.count; i++) {
		struct live_stack stack = apart.stacks[i];

		if (stack.live.bytes == 0)
			continue;
		stack.stack = hash64_pair(stack.process,
					  stack_hash(known, nodes, (profile_ref)stack.stack, 0));
		add(live, stack);
	}
}

static int compare_bytes(const void *left, const void *right)
{
	const struct live_stack *a = left;
	const struct live_stack *b = right;

	return a->live.bytes != b->live.bytes ? ORDER_OF(b->live.bytes, a->live.bytes)
					      : ORDER_OF(a->live.counters, b->live.counters);
}

/* A hash of the name of a probe's heap, which follows its symbol. */
static uint32_t heap_hash(int fd, profile_ref ref)
{
	struct profile_record record = {0};
	uint64_t hash = 0;

	if (!item_read(fd, ref, &record, sizeof(record)) ||
	    record.size <= sizeof(struct profile_probe) || record.size > PROFILE_WINDOW)
		return 0;
	AUTO(memory_release) char *bytes = NEW_ARRAY(char, record.size + 2);
	const char *symbol = bytes + sizeof(struct profile_probe);

	if (item_read(fd, ref, bytes, record.size))
		for (const char *at = symbol + strlen(symbol) + 1; *at != '\0'; at++)
			hash = hash64_pair(hash, (uint8_t)*at);
	return (uint32_t)hash >> 1;
}

void live_stacks_limit(struct live_stacks *live, struct map *stack_hashes, int fd, size_t most)
{
	const size_t rest_rows = OPTIONS_MAX_HEAPS + 1;

	if (live->count > most && live->has_threads)
		merge_threads(live, stack_hashes, fd);
	if (live->count <= most)
		return;
	AUTO(live_stacks_deinit) struct live_stacks all = *live;
	AUTO(map_deinit) struct map heaps = {0};

	*live = (struct live_stacks){0};
	memory_sort(all.stacks, all.count, sizeof(*all.stacks), compare_bytes);
	for (size_t i = 0; i < all.count && live->count <= most; i++) {
		struct live_stack stack = all.stacks[i];

		if (i >= most - rest_rows) {
			stack.stack = map_get(&heaps, stack.probe, 0);
			if (stack.stack == MAP_ABSENT)
				stack.stack = map_intern(&heaps, stack.probe, 0,
							 heap_hash(fd, stack.probe));
			stack.probe = 0;
			stack.live.flags = PROFILE_LIVE_REST;
		}
		add(live, stack);
	}
	live->count = MIN_OF(live->count, most);
}
