/*
 * Everything that a snapshot takes from a process while it is stopped. The analysis works on this
 * alone, so the process goes on meanwhile. None of it is trusted, and none reaches the profile.
 */
#pragma once

#include "os/ledger.h"
#include "ptrace/stop.h"
#include "scan/block_index.h"
#include "scan/live_stacks.h"
#include "scan/mapped_modules.h"
#include "scan/run_survey.h"
#include "scan/word_set.h"

enum region_kind {
	REGION_OURS,
	REGION_MALLOC, /* mapped by malloc during this recording */
	/* Missing from the ledger, but malloc's by its blocks or its name. */
	REGION_OLD_MALLOC,
	REGION_POOL,   /* mapped by another allocator */
	REGION_DIRECT, /* mapped by the program */
	REGION_STACK,  /* of a thread, which may have ended */
	REGION_MODULE,
	REGION_UNKNOWN,
};

/* A part of one mapping that has one owner. */
struct memory_region {
	uint64_t start, end;
	enum region_kind kind;
	profile_ref counters; /* of the heap mmap, or 0 */
	const struct mapping *mapping;
	struct mapped_module *module; /* for REGION_MODULE */
};

struct stopped_thread {
	char *name; /* "the main thread", or "thread 12 io" */
	uint64_t sp, thread_pointer;
	uint64_t live_from; /* the stack below this is dead */
	uint64_t *words;    /* its registers */
	size_t word_count;
	bool is_running; /* it was stopped between any two instructions, and not in a call */
};

struct ledger_range {
	uint64_t start, end;
	union ledger_entry entry;
};

struct process_image {
	struct scan_target target;
	struct scan_directory directory;
	struct stopped_process stop; /* until process_image_release */
	uint64_t ns, pause_ns;
	unsigned flags; /* enum profile_snapshot_flag */
	bool was_launched;
	bool has_older_blocks; /* it ran before the recording began */
	size_t word_bytes;

	struct process_memory memory;
	struct mapped_modules modules;
	struct ledger_range *ledger;
	struct memory_region *regions;
	struct stopped_thread *threads;
	uint64_t *kernel_words; /* that the kernel keeps for the program: epoll's user data */
	size_t ledger_count, region_count, thread_count, kernel_word_count;
	struct block_index index;
	struct live_stacks live;

	struct word_set pool_words, malloc_words; /* as in the directory */
};

struct image_request {
	const struct run_survey *survey;
	const struct options *options;
	struct scan_target target;
	uint64_t caller; /* as in struct profile_request */
	bool wants_live;
};

/* Stops the process and reads it. It stays stopped until process_image_release or _deinit. */
bool process_image_init(struct process_image *image, const struct image_request *request,
			struct error *err);

/* Not before the analysis is done with the memory, unless `memory.is_copied`. */
void process_image_release(struct process_image *image);
void process_image_deinit(struct process_image *image);

/* regions.c: after the process is released, sorts the blocks and finds the regions. */
void regions_find(struct process_image *image);

/* NULL if nothing is mapped there. */
const struct memory_region *region_at(const struct process_image *image, uint64_t address);
