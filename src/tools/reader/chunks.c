/* Finds a profile's chunks, and reads its sites and nodes. */
#include "arch/cpu.h"
#include "format/latency_format.h"
#include "format/memory_format.h"
#include "reader/labels.h"
#include "util/xalloc.h"

#include <errno.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif
#define STRIDE 256U

static const uint32_t item_sizes[] = {
	[PROFILE_CHUNK_RECORDS] = PROFILE_REF_BYTES,
	[PROFILE_CHUNK_SITES] = sizeof(struct profile_site),
	[PROFILE_CHUNK_NODES] = sizeof(struct profile_node),
	[PROFILE_CHUNK_CALLS] = sizeof(struct profile_calls),
	[PROFILE_CHUNK_TIMES] = sizeof(struct profile_times),
	[PROFILE_CHUNK_ALLOCATIONS] = sizeof(struct profile_allocations),
	[PROFILE_CHUNK_NAMES] = 1,
	[PROFILE_CHUNK_CODE_NAMES] = 1,
	[PROFILE_CHUNK_LATENCIES] = sizeof(struct profile_latencies),
	[PROFILE_CHUNK_SLOWEST] = sizeof(struct profile_slow_call),
	[PROFILE_CHUNK_HISTORY] = 1,
	[PROFILE_CHUNK_SNAPSHOT] = 1,
	[PROFILE_CHUNK_LIFETIMES] = sizeof(struct profile_lifetimes),
};

static struct chunk_list *list_for(struct profile_index *index, uint32_t type)
{
	switch (type) {
	case PROFILE_CHUNK_RECORDS:
		return &index->records;
	case PROFILE_CHUNK_SITES:
		return &index->sites;
	case PROFILE_CHUNK_NODES:
		return &index->nodes;
	case PROFILE_CHUNK_CALLS:
	case PROFILE_CHUNK_TIMES:
	case PROFILE_CHUNK_ALLOCATIONS:
		return &index->counters;
	case PROFILE_CHUNK_NAMES:
		return &index->names;
	case PROFILE_CHUNK_CODE_NAMES:
		return &index->code_names;
	case PROFILE_CHUNK_LATENCIES:
	case PROFILE_CHUNK_SLOWEST:
		return &index->durations;
	case PROFILE_CHUNK_HISTORY:
	case PROFILE_CHUNK_SNAPSHOT:
	case PROFILE_CHUNK_LIFETIMES:
		return &index->memory;
	default:
		return NULL;
	}
}

static const struct profile_chunk *head_at(const struct profile_index *index, uint64_t offset)
{
	return (const struct profile_chunk *)(index->bytes + offset);
}

/*
 * A writer that finds the disk full may leave a hole below the cursor. On a full tmpfs, even
 * reading that through a mapping raises SIGBUS.
 */
static bool is_readable(struct profile_index *index, uint64_t offset)
{
	const uint64_t page = ROUND_DOWN(offset, PAGE_BYTES);

	if (offset < index->readable_until)
		return true;
	if (madvise((void *)(index->bytes + page), PAGE_BYTES, MADV_POPULATE_READ) != 0 &&
	    errno == EFAULT) {
		index->has_unreadable = true;
		return false;
	}
	if (!index->has_unreadable)
		index->readable_until = page + PAGE_BYTES;
	return true;
}

/* The first unit in [offset, end) that starts with a type, or `end`. */
static uint64_t first_typed(struct profile_index *index, uint64_t offset, uint64_t end)
{
	while (offset < end &&
	       (!is_readable(index, offset) || LOAD_ACQUIRE(head_at(index, offset)->type) == 0))
		offset += PROFILE_UNIT;
	return MIN_OF(offset, end);
}

/* A writer may publish and fill a chunk as we step through it: its items are no chunk's head. */
static uint64_t next_chunk(struct profile_index *index, uint64_t offset, uint64_t end)
{
	return first_typed(index, offset, first_typed(index, offset, end));
}

static void add_chunk(struct profile_index *index, struct chunk_list *list, uint64_t offset,
		      struct profile_chunk head)
{
	struct chunk chunk = {
		.type = head.type,
		.offset = offset + PROFILE_CHUNK_HEAD,
		.item_size = item_sizes[head.type],
		.thread = head.thread,
	};

	if (head.used > head.size - PROFILE_CHUNK_HEAD) {
		index->damaged++;
		return;
	}
	chunk.item_count =
		(uint32_t)MIN_OF(head.used, index->size - chunk.offset) / chunk.item_size;
	chunk.size = chunk.item_count * chunk.item_size;
	if (chunk.size == 0)
		return;
	for (uint64_t at = offset; at < chunk.offset + chunk.size; at += PROFILE_UNIT)
		index->chunk_at[at / PROFILE_UNIT] = (uint32_t)list->count;
	APPEND(list->chunks, list->count) = chunk;
}

static void find_chunks_of(struct profile *profile, struct chunk_list *list)
{
	struct profile_index *index = profile->index;
	const struct profile_header *header = (const struct profile_header *)index->bytes;
	const uint64_t taken = LOAD_ACQUIRE(header->cursor);
	const uint64_t end = MIN_OF(taken, index->size - PROFILE_CHUNK_HEAD);
	uint64_t offset = profile->header.first_chunk;

	while ((offset = next_chunk(index, offset, end)) < end) {
		const struct profile_chunk *shared = head_at(index, offset);
		const struct profile_chunk head = {
			LOAD_ACQUIRE(shared->type), LOAD_ACQUIRE(shared->size),
			LOAD_ACQUIRE(shared->used), LOAD_ACQUIRE(shared->thread)};

		if (head.size == 0 || head.size % PROFILE_UNIT != 0 ||
		    (offset + head.size > taken && taken == LOAD_ACQUIRE(header->cursor))) {
			index->damaged++;
			offset += PROFILE_UNIT;
			continue;
		}
		if (list_for(index, head.type) == list)
			add_chunk(index, list, offset, head);
		offset += head.size;
	}
}

static uint32_t number_items(struct chunk_list *list, uint32_t first)
{
	size_t stride_count = 0;

	for (size_t i = 0; i < list->count; i++) {
		list->chunks[i].first = first;
		first += list->chunks[i].item_count;
		while (stride_count * STRIDE < first)
			APPEND(list->strides, stride_count) = (uint32_t)i;
	}
	return first;
}

void chunks_find(struct profile *profile, bool all)
{
	struct profile_index *index = profile->index;
	/* Writers publish in the opposite order, so all that a counter refers to is found. */
	struct chunk_list *const lists[] = {&index->memory,    &index->names,    &index->code_names,
					    &index->durations, &index->counters, &index->nodes,
					    &index->sites,     &index->records};

	index->chunk_at = NEW_ARRAY(uint32_t, index->size / PROFILE_UNIT + 1);
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		if (all || lists[i] == &index->sites || lists[i] == &index->records)
			find_chunks_of(profile, lists[i]);
	profile->site_count = number_items(&index->sites, 0);
	profile->node_count = number_items(&index->nodes, TOP_LIMIT);
}

const struct chunk *chunk_of(const struct profile_index *index, const struct chunk_list *list,
			     profile_ref ref, uint32_t *item)
{
	const uint64_t offset = (uint64_t)ref * PROFILE_REF_BYTES;

	if (offset >= index->size || index->chunk_at[offset / PROFILE_UNIT] >= list->count)
		return NULL;
	const struct chunk *chunk = &list->chunks[index->chunk_at[offset / PROFILE_UNIT]];
	const uint64_t within = offset - chunk->offset;

	/* The size of every item that a ref can name is a power of two. */
	if (within >= chunk->size || (within & (chunk->item_size - 1)) != 0)
		return NULL;
	*item = (uint32_t)within >> __builtin_ctz(chunk->item_size);
	return chunk;
}

static uint32_t item_index(const struct profile_index *index, const struct chunk_list *list,
			   profile_ref ref)
{
	uint32_t item = 0;
	const struct chunk *chunk = chunk_of(index, list, ref, &item);

	return chunk != NULL ? chunk->first + item : NO_INDEX;
}

uint32_t node_index(const struct profile_index *index, profile_ref ref)
{
	switch (ref) {
	case PROFILE_ROOT_WHOLE:
		return TOP_WHOLE;
	case PROFILE_ROOT_CUT:
		return TOP_CUT;
	case PROFILE_ROOT_BROKEN:
		return TOP_BROKEN;
	case PROFILE_ROOT_NO_STACK:
	case PROFILE_ROOT_EXACT:
		return TOP_NO_STACK;
	default:
		return item_index(index, &index->nodes, ref);
	}
}

const char *stack_top_name(enum stack_top top)
{
	static const char *const names[TOP_LIMIT] = {
		[TOP_CUT] = "[cut]",
		[TOP_BROKEN] = "[unknown callers]",
		[TOP_INTERRUPTED] = "[interrupted]",
		[TOP_DROPPED] = "[dropped]",
		[TOP_REST] = "[smaller stacks]",
	};

	return names[top];
}

static const struct chunk *chunk_with_index(const struct chunk_list *list, uint32_t index)
{
	const struct chunk *chunk = &list->chunks[list->strides[index / STRIDE]];

	while (index >= chunk->first + chunk->item_count)
		chunk++;
	return chunk;
}

struct site profile_site(const struct profile *profile, uint32_t index)
{
	const struct chunk *chunk = chunk_with_index(&profile->index->sites, index);
	struct profile_site stored;

	chunk_read(profile->index, chunk, index - chunk->first, &stored, sizeof(stored));
	const bool is_mixed = stored.kind == PROFILE_SITE_MIXED;
	const bool is_function = stored.kind == PROFILE_SITE_FUNCTION;

	if (is_mixed || is_function)
		stored.kind = is_mixed ? PROFILE_SITE_SCRIPT : PROFILE_SITE_EXACT;
	const bool is_script = stored.kind == PROFILE_SITE_SCRIPT;

	return (struct site){
		.ref = chunk_ref(chunk, index - chunk->first),
		.kind = stored.kind <= PROFILE_SITE_SCRIPT ? stored.kind : PROFILE_SITE_RETURN,
		.owner = record_index(profile->index,
				      is_script ? PROFILE_RECORD_SCRIPT_FRAME
						: PROFILE_RECORD_MODULE,
				      stored.owner),
		.address = stored.address,
		.is_mixed = is_mixed,
		.is_function = is_function,
	};
}

/* Returns whether its parent is sound. Either way it is safe to use. Stores its site's ref. */
static bool read_node(const struct profile_index *index, uint32_t number, struct stack_node *node,
		      profile_ref *site)
{
	const struct chunk *chunk = chunk_with_index(&index->nodes, number);
	struct profile_node stored;

	chunk_read(index, chunk, number - chunk->first, &stored, sizeof(stored));
	node->parent = node_index(index, stored.parent);
	node->site = item_index(index, &index->sites, stored.site);
	*site = stored.site;
	if (node->parent < number)
		return true;
	node->parent = TOP_BROKEN;
	return false;
}

struct stack_node profile_node(const struct profile *profile, uint32_t index)
{
	struct stack_node node;

	read_node(profile->index, index, &node, &(profile_ref){0});
	return node;
}

void nodes_check(struct profile *profile)
{
	struct profile_index *index = profile->index;

	index->tops = NEW_ARRAY(uint8_t, profile->node_count);
	for (uint32_t top = 0; top < TOP_LIMIT; top++)
		index->tops[top] = (uint8_t)top;
	for (uint32_t i = TOP_LIMIT; i < profile->node_count; i++) {
		struct stack_node node;
		profile_ref site;

		index->damaged += !read_node(index, i, &node, &site) ||
				  (node.site == NO_INDEX && !labels_note_node(profile, i, site));
		index->tops[i] = index->tops[node.parent];
	}
}
