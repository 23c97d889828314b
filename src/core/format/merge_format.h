/*
 * What lets a long run go on in the items that it has written already: an index of them, and the
 * records of merged processes. Readers need only struct profile_merged.
 */
#pragma once

#include "format/profile_format.h"

/* Later processes merge by name. The same number of ended threads is kept in each process. */
#define PROFILE_PROCESSES_KEPT 256U

#define PROFILE_INDEX_ROOTS 1024U
#define PROFILE_INDEX_CHILDREN 4U
#define PROFILE_RECENT_EXECS 256U

/* The one item of the chunk that the header's `index` names. */
struct profile_index_root {
	profile_ref entries[PROFILE_INDEX_ROOTS];
	profile_ref recent_execs[PROFILE_RECENT_EXECS];
	uint32_t next_exec;
	uint32_t long_threads; /* merged threads that later got a record of their own */
};

struct profile_index_key {
	uint32_t kind;
	uint32_t words[4];
};

/* A node of a hash trie. Each level takes two more bits of the key's hash. */
struct profile_index_entry {
	profile_ref children[PROFILE_INDEX_CHILDREN];
	struct profile_index_key key;
	profile_ref item;
};

/* A process record that processes of one name use, one after another. */
struct profile_merged {
	struct profile_record record;
	profile_u64 holder; /* the pid namespace's number or 0, shifted left by 32, and the pid */
	profile_ref process;
	uint32_t runs;       /* how many processes have used it */
	uint32_t unfinished; /* of all but the last, those that were killed or crashed */
	uint32_t siblings;   /* in the first of a name: how many there are */
	uint32_t next;       /* and which to try next */
	uint32_t unused;
};
