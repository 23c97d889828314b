/*
 * The memory of a stopped process: its mappings, which of their pages are resident, and a copy of
 * the pages that may hold pointers. Nothing here makes a page resident in the process.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "ptrace/proc.h"

/* The bits of /proc/PID/pagemap. */
#define PAGEMAP_PRESENT ((uint64_t)1 << 63)
#define PAGEMAP_SWAPPED ((uint64_t)1 << 62)
#define PAGEMAP_FILE ((uint64_t)1 << 61)
#define PAGEMAP_EXCLUSIVE ((uint64_t)1 << 56)

/* The items of each array here start with their address, are sorted by it, and do not overlap. */

struct mapping {
	uint64_t start, end;
	uint64_t offset, device, inode;
	char *path; /* empty, or as in /proc/PID/maps */
	bool is_readable, is_writable, is_executable, is_shared;
	bool is_device;
	bool is_profile;
	uint64_t rss, swap, lazy_free, huge, hugetlb; /* bytes */
};

struct memory_range {
	uint64_t start, end;
};

struct page_contents {
	uint64_t start, end;
	const uint8_t *copy; /* NULL if they are read from the process */
	bool needs_proc_mem;
};

struct process_memory {
	pid_t tid;  /* any thread that has not ended */
	int mem_fd; /* /proc/TID/mem */
	struct mapping *mappings;
	struct memory_range *resident;
	struct page_contents *contents;
	size_t mapping_count, resident_count, content_count;
	uint8_t *copy;
	size_t copy_size;
	bool is_copied; /* the process may go on */
	bool has_unreadable;
	size_t last_visited;
};

/* Appends the mappings that a maps or smaps file lists. */
bool mappings_read(const char *path, struct mapping **mappings, size_t *count, struct error *err);
void mappings_free(struct mapping *mappings, size_t count);

/* The profile's device and inode as maps shows them, which on overlayfs is not as stat does. */
struct mapping mapping_of_profile(int fd);

/* Sets each mapping's `is_profile`, and returns whether any is. */
bool mappings_mark_profile(struct mapping *mappings, size_t count, struct mapping profile);

/* Finds the mappings and the resident pages. */
bool process_memory_init(struct process_memory *memory, pid_t tid, struct error *err);
void process_memory_deinit(struct process_memory *memory);

/* Leaves these sorted ranges out of the contents, and copies the rest if there is room. */
void process_memory_copy(struct process_memory *memory, const struct memory_range *skipped,
			 size_t count);

typedef void contents_visitor(void *context, uint64_t address, const uint8_t *bytes, size_t size);

/* Visits the contents within [start, end). The pages that it passes over hold no pointer. */
void process_memory_visit(struct process_memory *memory, uint64_t start, uint64_t end,
			  contents_visitor *visit, void *context);

/* A word of the contents, or 0. */
uint64_t process_memory_word(struct process_memory *memory, uint64_t address, size_t word_bytes);

/* NULL if nothing is mapped there. */
const struct mapping *process_memory_mapping(const struct process_memory *memory, uint64_t address);

void ranges_sort(struct memory_range *ranges, size_t count);

/* In such an array, of items that start with two addresses: the first that ends above `address`. */
size_t ranges_first_above(const void *items, size_t count, size_t size, uint64_t address);
