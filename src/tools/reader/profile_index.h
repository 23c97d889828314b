/* Private to the reader: where the chunks of a mapped profile are, and lookup tables over them. */
#pragma once

#include "base/cursor.h"
#include "reader/inherited_frees.h"

/* The complete items of one chunk: a cut file may end in a partial one. */
struct chunk {
	enum profile_chunk_type type;
	uint64_t offset; /* of the first item */
	uint32_t size;   /* of all items */
	uint32_t item_size, item_count;
	uint32_t first; /* the index of its first site or node */
	profile_ref thread;
};

struct chunk_list {
	struct chunk *chunks;
	size_t count;
	uint32_t *strides; /* the chunk that holds site or node number i * STRIDE */
};

/* What other threads freed of one set of counters. */
struct foreign_frees {
	int64_t count, bytes, live_at_peak;
};

struct exec_attempt {
	const char *program;
	struct profile_exec record;
	const char *obstacle; /* "" in older profiles */
};

struct profile_index {
	const uint8_t *bytes;
	size_t size;
	struct chunk_list counters, nodes, sites, records, names, code_names, durations, memory;
	uint32_t *chunk_at; /* by unit of the file: an index into the list of its chunk's type */
	uint8_t *tops;      /* by node: its enum stack_top */
	uint32_t *labels;   /* by node: see labels.c; NULL if no node is a label */
	struct map records_by_ref; /* (type, ref) */
	struct map heaps_by_name;  /* (process, name) */
	struct map notes_by_text;
	struct map matched_rules;
	struct map foreign_by_ref;
	struct foreign_frees *foreign;
	struct exec_attempt *execs; /* the last of each pid */
	struct profile_spec_faults *spec_faults;
	size_t foreign_count, exec_count, spec_fault_count;
	struct inherited_table inheritance;
	uint64_t missing_bytes;  /* cut off the end */
	uint64_t readable_until; /* the heads of the chunks below this can be read */
	bool has_unreadable;
	size_t damaged; /* chunks and items that made no sense */
};

/* chunks.c */
/* Unless `all`, only those of sites and records. */
void chunks_find(struct profile *profile, bool all);
/* The chunk of `list` that has an item at `ref`, or NULL. Stores the item's number in it. */
const struct chunk *chunk_of(const struct profile_index *index, const struct chunk_list *list,
			     profile_ref ref, uint32_t *item);
/* The node that a ref or an enum profile_root stands for, or NO_INDEX. */
uint32_t node_index(const struct profile_index *index, profile_ref ref);
/* Fills `tops`, and counts damaged nodes. */
void nodes_check(struct profile *profile);

static inline profile_ref chunk_ref(const struct chunk *chunk, size_t item)
{
	return (profile_ref)((chunk->offset + item * chunk->item_size) / PROFILE_REF_BYTES);
}

static inline struct cursor chunk_cursor(const struct profile_index *index,
					 const struct chunk *chunk)
{
	return cursor_over(index->bytes + chunk->offset, chunk->size);
}

/* Copies an item out, since a writer may change it at any time. */
static inline void chunk_read(const struct profile_index *index, const struct chunk *chunk,
			      size_t item, void *copy, size_t size)
{
	__builtin_memcpy(copy, index->bytes + chunk->offset + item * chunk->item_size, size);
}

/* parse_records.c */
void records_read(struct profile *profile);
/* Joins NUL-terminated words into a clean command line. */
const char *records_command(struct profile *profile, struct cursor words);

/* An index into the profile's array for that type of record, or NO_INDEX. */
static inline uint32_t record_index(const struct profile_index *index,
				    enum profile_record_type type, profile_ref ref)
{
	return map_get(&index->records_by_ref, type, ref);
}

/* series.c: series_find lists the series, and series_sum adds every counter to their totals. */
void series_find(struct profile *profile);
void series_sum(struct profile *profile);

/* counters.c: resolves peaks and cross-thread frees. Must precede profile_next_entry. */
void entries_prepare(struct profile *profile);

/* losses.c: decides what is complete, and adds a note for all that is not. */
void losses_explain(struct profile *profile, int fd);
