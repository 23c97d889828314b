/*
 * The parts of a profile that answer questions about memory: snapshots, live bytes over time, and
 * lifetimes. docs/profile-format.md explains them. They name stacks by the ref of a struct
 * profile_allocations, and hold no address or contents of a block.
 */
#pragma once

#include "format/profile_format.h"

/* Where a recording's library keeps its struct scan_directory. Forked children share it. */
struct profile_directory {
	struct profile_record record;
	profile_u64 address;
};

/* ---- Asking the launcher for a snapshot ---- */

enum profile_snapshot_cause {
	PROFILE_SNAPSHOT_ASKED, /* --snapshot or trapprof_snapshot */
	PROFILE_SNAPSHOT_EXIT,
	PROFILE_SNAPSHOT_DETACH,
};

#define PROFILE_LABEL_BYTES 64

struct profile_request {
	profile_ref process; /* 0 for every running one */
	uint32_t cause;
	profile_u64 caller;   /* the address of a struct scan_caller, or 0 */
	profile_u64 asked_ns; /* tells the snapshots of one request from others; 0 for now */
	char label[PROFILE_LABEL_BYTES];
};

/* The low bits of a mailbox's `turn`. The rest counts the requests. */
enum profile_mailbox_phase {
	PROFILE_MAILBOX_FREE,
	PROFILE_MAILBOX_CLAIMED,
	PROFILE_MAILBOX_POSTED,
	PROFILE_MAILBOX_PHASES = 4,
};

/* The item of a PROFILE_CHUNK_MAILBOX. format/mailbox.h has the protocol. */
struct profile_mailbox {
	uint32_t turn; /* a futex */
	uint32_t is_open;
	uint32_t heartbeat;
	uint32_t failed_turn; /* of the last request that got no snapshot */
	uint32_t ptracer;     /* the pid to name with PR_SET_PTRACER; 0 if Yama needs none */
	uint32_t unused;
	profile_u64 pid_namespace; /* the inode of the one in which `ptracer` is valid */
	struct profile_request request;
};

/* ---- Live bytes at one moment ---- */

enum profile_live_flag {
	/* The sum of a heap's smaller stacks: `counters` is those of any one of them. */
	PROFILE_LIVE_REST = 1 << 0,
	/* No stack: `bytes` of the RSS of the process `counters` were ours, at the time `count`. */
	PROFILE_LIVE_OURS = 1 << 1,
};

/* One stack of one process, over all its threads and sizes. */
struct profile_live {
	profile_ref counters;
	uint32_t flags;
	profile_i64 bytes;
	profile_i64 count;  /* in the units of its counters */
	profile_i64 lowest; /* bytes, since the moment before */
};

#define PROFILE_HISTORY_MOMENTS 64
#define PROFILE_HISTORY_ROWS 1024

/*
 * The items of all PROFILE_CHUNK_HISTORY, one after another, are this head and `size` bytes of an
 * unfinished zstd frame, which holds the moments in order of time.
 */
struct profile_history_head {
	uint32_t size;
	uint32_t restarts; /* changes before the bytes are overwritten, to thin the moments out */
};

struct profile_history_moment {
	profile_u64 ns;
	uint32_t count;
	uint32_t unused;
	/* struct profile_live rows[]; */
};

/* ---- Snapshots ---- */

enum leak_class {
	LEAK_DEFINITE,
	LEAK_INDIRECT,
	LEAK_POSSIBLE,
	LEAK_REACHABLE,
	LEAK_CLASSES,
};

enum rss_part {
	RSS_LIVE,
	RSS_OVERHEAD,
	RSS_PINNED,
	RSS_KEPT,
	RSS_MAPPED,
	RSS_FILES,
	RSS_TRAPPROF,
	RSS_OTHER,
	RSS_PARTS,
};

enum profile_snapshot_flag {
	/* The allocator's memory was searched too, so stale pointers may have hidden leaks. */
	PROFILE_SNAPSHOT_UNRECORDED = 1 << 0, /* it has blocks that were not recorded */
	PROFILE_SNAPSHOT_NO_SCAN = 1 << 1,    /* the run lacks --scan */
	PROFILE_SNAPSHOT_RESIZING = 1 << 2,   /* some thread was always inside realloc */
	/* What no pointer leads to counts as possibly lost. */
	PROFILE_SNAPSHOT_UNSEEN_FREES = 1 << 3,
	PROFILE_SNAPSHOT_UNREADABLE = 1 << 4,
	/* Without --mmap, the allocator's pages were told from the program's by their mappings. */
	PROFILE_SNAPSHOT_NO_LEDGER = 1 << 5,
};

enum profile_allocator {
	PROFILE_ALLOCATOR_UNKNOWN,
	PROFILE_ALLOCATOR_GLIBC,
	PROFILE_ALLOCATOR_JEMALLOC,
	PROFILE_ALLOCATOR_TCMALLOC,
	PROFILE_ALLOCATOR_MIMALLOC,
};

struct profile_rss {
	profile_u64 parts[RSS_PARTS]; /* they add up to the kernel's figure */
	profile_u64 untouched;        /* bytes of live blocks that are not resident */
	profile_u64 unrecorded;       /* of RSS_OTHER: the allocator's, free or not */
	profile_u64 swap, lazy_free, huge;
	uint32_t allocator;
	uint32_t arenas; /* glibc's heaps beside the main one */
};

/* What the scan found of one set of counters. */
struct profile_scanned {
	profile_ref counters;
	uint32_t unused;
	profile_u64 bytes[LEAK_CLASSES], blocks[LEAK_CLASSES];
	profile_u64 pinned;  /* its share of the free bytes on its pages */
	profile_u64 pinning; /* its own bytes on those pages */
	profile_u64 mapped;  /* resident bytes, for the heap mmap */
};

#define PROFILE_NO_HOLDER UINT32_MAX

/* A node of the dominator tree, in which the blocks of one stack are folded together. */
struct profile_holder {
	uint32_t parent;      /* a lower index, or PROFILE_NO_HOLDER */
	profile_ref counters; /* or 0 for a root, such as a global variable */
	uint32_t name;        /* of a root: an offset in the texts */
	uint32_t unused;
};

/* Blocks that are a holder, or lie beneath it and have no node of their own. */
struct profile_held {
	uint32_t holder;
	profile_ref counters;
	profile_u64 bytes, blocks;
};

/*
 * A PROFILE_CHUNK_SNAPSHOT: this, its four arrays in the order of their counts, and texts. The
 * first two are the label, and why there is no snapshot (or empty).
 */
struct profile_snapshot {
	profile_ref process;
	uint32_t cause;
	profile_u64 asked_ns, ns;
	profile_u64 pause_ns;
	struct profile_rss resident;
	uint32_t flags;
	uint32_t scanned_count, holder_count, held_count, live_count;
	uint32_t text_size;
};

/* ---- Lifetimes ---- */

#define PROFILE_LIFETIME_BUCKETS 56

/* Freed blocks of one stack that lived at least 2^(bucket-1) ns, and less than twice that. */
struct profile_lifetimes {
	profile_ref counters;
	uint32_t bucket;
	profile_u64 count; /* in the units of `counters` */
	profile_u64 total_ns;
	profile_u64 samples; /* how many lifetimes `total_ns` sums */
};
