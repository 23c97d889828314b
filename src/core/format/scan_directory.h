/*
 * What the library keeps in its own memory for the scanner (tools/scan), which reads it from
 * outside. A PROFILE_RECORD_DIRECTORY gives its address. The layout is the same in both word sizes.
 */
#pragma once

#include "config/options.h"
#include "format/profile_format.h"

/* Changes with the layout of anything that the scanner reads in the process. */
#define SCAN_MAGIC UINT64_C(0x316e616373707274)

enum scan_heap_kind {
	SCAN_HEAP_NONE, /* unused, or its blocks are not tracked or are no memory */
	SCAN_HEAP_MALLOC,
	SCAN_HEAP_POOL, /* any other allocator: it may take its memory from malloc */
};

struct scan_heap {
	profile_u64 blocks; /* the address of its table of live blocks */
	uint32_t kind;
	uint32_t unused;
};

struct scan_directory {
	profile_u64 magic;
	profile_u64 run_id;
	profile_u64 image_start, image_end; /* of the library */
	profile_u64 ledger;                 /* the address of os/ledger.h's table */
	/*
	 * The address of a page table with one bit for each word that a pool has handed out since
	 * malloc or mmap last did. Outside a live block, such a word belongs to a freed object.
	 */
	profile_u64 pool_words;
	profile_u64 malloc_words;    /* the same for what malloc has handed out since an attach */
	profile_u64 resume_transfer; /* the code of os/x86/resume_transfer.h, or 0 */
	profile_ref process; /* a forked child has its parent's until its first allocation */
	uint32_t resizing;   /* calls of realloc whose block is out of its table, under --scan */
	struct scan_heap heaps[OPTIONS_MAX_HEAPS];
};

#define SCAN_CALLER_REGISTERS 16

/* What a thread that asks for a snapshot held when it called exit or trapprof_snapshot. */
struct scan_caller {
	profile_u64 thread_pointer;
	profile_u64 sp;
	profile_u64 registers[SCAN_CALLER_REGISTERS]; /* those that calls preserve; others are 0 */
};
