#include "scan/process_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "arch/cpu.h"
#include "scan/spare_memory.h"
#include "util/xalloc.h"

/* Linux 6.7's PAGEMAP_SCAN, which older headers lack. */
struct pagemap_query {
	uint64_t size, flags, start, end, walk_end, ranges, range_count, max_pages;
	uint64_t inverted, required, any_of, returned;
};

#define PAGEMAP_QUERY _IOWR('f', 16, struct pagemap_query)
#define QUERY_IS_ZERO_PAGE (1U << 5)

#define PAGEMAP_BATCH 8192
#define WINDOW_BYTES ((size_t)64 << 10)
/* One system call moves less than 2 GiB. */
#define LARGEST_READ ((size_t)1 << 30)

enum page_state {
	STATE_ABSENT,
	STATE_OWN,     /* anonymous, and this process's alone */
	STATE_FILE,    /* of a file, or of shared memory */
	STATE_SWAPPED, /* anonymous */
	/* Anonymous: shared with a parent or child, or else the kernel's page of zeros. */
	STATE_SHARED,
	STATE_LIMIT,
};

struct page_run {
	uint64_t start, end;
	enum page_state state;
};

struct page_runs {
	struct page_run *runs;
	size_t count;
	uint64_t bytes[STATE_LIMIT];
};

static int compare_starts(const void *left, const void *right)
{
	return ORDER_OF(*(const uint64_t *)left, *(const uint64_t *)right);
}

void ranges_sort(struct memory_range *ranges, size_t count)
{
	memory_sort(ranges, count, sizeof(*ranges), compare_starts);
}

size_t ranges_first_above(const void *items, size_t count, size_t size, uint64_t address)
{
	const size_t rank = memory_rank(items, count, size, address);

	if (rank == 0)
		return 0;
	const struct memory_range *last = (const void *)((const char *)items + (rank - 1) * size);

	return last->end > address ? rank - 1 : rank;
}

const struct mapping *process_memory_mapping(const struct process_memory *memory, uint64_t address)
{
	const size_t i = ranges_first_above(memory->mappings, memory->mapping_count,
					    sizeof(struct mapping), address);

	return i < memory->mapping_count && memory->mappings[i].start <= address
		       ? &memory->mappings[i]
		       : NULL;
}

static enum page_state state_of(uint64_t bits, const struct mapping *mapping)
{
	if (!(bits & PAGEMAP_PRESENT))
		return bits & PAGEMAP_SWAPPED && mapping->swap != 0 ? STATE_SWAPPED : STATE_ABSENT;
	/* The huge page of zeros passes for a file's. */
	if ((bits & PAGEMAP_FILE) && (mapping->inode != 0 || mapping->is_executable))
		return STATE_FILE;
	return (bits & (PAGEMAP_EXCLUSIVE | PAGEMAP_FILE)) == PAGEMAP_EXCLUSIVE ? STATE_OWN
										: STATE_SHARED;
}

static void add_page(struct page_runs *found, uint64_t address, enum page_state state)
{
	struct page_run *last = found->count > 0 ? &found->runs[found->count - 1] : NULL;

	if (state == STATE_ABSENT)
		return;
	found->bytes[state] += PAGE_BYTES;
	if (last != NULL && last->end == address && last->state == state)
		last->end += PAGE_BYTES;
	else
		APPEND(found->runs, found->count) =
			(struct page_run){address, address + PAGE_BYTES, state};
}

/* Stops once the figures of smaps are met: a reservation may be terabytes long. */
static bool find_runs(int pagemap, const struct mapping *mapping, struct page_runs *found)
{
	uint64_t bits[PAGEMAP_BATCH];
	uint64_t at = mapping->start;

	while (at < mapping->end && (found->bytes[STATE_OWN] + found->bytes[STATE_FILE] <
					     mapping->rss + mapping->hugetlb ||
				     found->bytes[STATE_SWAPPED] < mapping->swap)) {
		const size_t count = MIN_OF((mapping->end - at) / PAGE_BYTES, PAGEMAP_BATCH);

		if (pread(pagemap, bits, count * sizeof(*bits),
			  (off_t)(at / PAGE_BYTES * sizeof(*bits))) !=
		    (ssize_t)(count * sizeof(*bits)))
			return false;
		for (size_t i = 0; i < count; i++, at += PAGE_BYTES)
			add_page(found, at, state_of(bits[i], mapping));
	}
	return true;
}

static void add_resident(struct process_memory *memory, uint64_t start, uint64_t end)
{
	if (memory->resident_count > 0 && memory->resident[memory->resident_count - 1].end == start)
		memory->resident[memory->resident_count - 1].end = end;
	else
		APPEND(memory->resident, memory->resident_count) =
			(struct memory_range){start, end};
}

/* Adds the pages that are not the page of zeros. Returns how far it got: an older kernel refuses.
 */
static uint64_t add_resident_by_query(struct process_memory *memory, int pagemap,
				      const struct page_run *run)
{
	uint64_t ranges[64][3]; /* start, end and categories */
	struct pagemap_query query = {
		.size = sizeof(query),
		.start = run->start,
		.end = run->end,
		.ranges = (uintptr_t)ranges,
		.range_count = COUNT_OF(ranges),
		.inverted = QUERY_IS_ZERO_PAGE,
		.required = QUERY_IS_ZERO_PAGE,
	};

	for (int count;
	     query.start < run->end && (count = ioctl(pagemap, PAGEMAP_QUERY, &query)) >= 0;
	     query.start = query.walk_end)
		for (int i = 0; i < count; i++)
			add_resident(memory, ranges[i][0], ranges[i][1]);
	return query.start;
}

/* Told by their contents, real pages that hold only zeros end up in RSS_OTHER. */
static void add_resident_unless_zero(struct process_memory *memory, int pagemap,
				     const struct page_run *run)
{
	static const uint8_t zeros[PAGE_BYTES];
	uint8_t page[PAGE_BYTES];

	for (uint64_t at = add_resident_by_query(memory, pagemap, run); at < run->end;
	     at += PAGE_BYTES)
		if (pread(memory->mem_fd, page, sizeof(page), (off_t)at) == sizeof(page) &&
		    memcmp(page, zeros, sizeof(page)) != 0)
			add_resident(memory, at, at + PAGE_BYTES);
}

/* The page of zeros is present, but no part of RSS: smaps tells whether the mapping has any. */
static void sort_runs(struct process_memory *memory, int pagemap, const struct mapping *mapping,
		      const struct page_runs *found)
{
	const uint64_t certain = found->bytes[STATE_OWN] + found->bytes[STATE_FILE];
	const bool all_zero = certain >= mapping->rss + mapping->hugetlb;
	const bool none_zero = certain + found->bytes[STATE_SHARED] <= mapping->rss;

	for (size_t i = 0; i < found->count; i++) {
		const struct page_run *run = &found->runs[i];

		if (run->state == STATE_SHARED && all_zero)
			continue;
		if (run->state == STATE_SHARED && !none_zero && mapping->hugetlb == 0)
			add_resident_unless_zero(memory, pagemap, run);
		else if (run->state != STATE_SWAPPED && mapping->hugetlb == 0)
			add_resident(memory, run->start, run->end);
		/* process_vm_readv would give the process its own copy of each shared page. */
		if (run->state != STATE_FILE || (mapping->is_shared && mapping->is_writable))
			APPEND(memory->contents, memory->content_count) = (struct page_contents){
				run->start, run->end, NULL,
				run->state == STATE_SHARED || !mapping->is_readable};
	}
}

static int open_proc(pid_t tid, const char *name, struct error *err)
{
	AUTO(memory_release) char *path = memory_format("/proc/%d/%s", tid, name);
	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		fail(err, "cannot read %s: %s", path, strerror(errno));
	return fd;
}

bool process_memory_init(struct process_memory *memory, pid_t tid, struct error *err)
{
	AUTO(memory_release) char *smaps = memory_format("/proc/%d/smaps", tid);

	*memory = (struct process_memory){.tid = tid, .mem_fd = open_proc(tid, "mem", err)};
	if (memory->mem_fd < 0 ||
	    !mappings_read(smaps, &memory->mappings, &memory->mapping_count, err))
		return false;
	const int pagemap = open_proc(tid, "pagemap", err);
	bool is_read = pagemap >= 0;

	for (size_t i = 0; is_read && i < memory->mapping_count; i++) {
		const struct mapping *mapping = &memory->mappings[i];
		struct page_runs found = {0};

		if (!mapping->is_device)
			is_read = find_runs(pagemap, mapping, &found) ||
				  fail(err, "cannot read /proc/%d/pagemap", tid);
		sort_runs(memory, pagemap, mapping, &found);
		free(found.runs);
	}
	if (pagemap >= 0)
		close(pagemap);
	return is_read;
}

void process_memory_deinit(struct process_memory *memory)
{
	if (memory->tid != 0 && memory->mem_fd >= 0)
		close(memory->mem_fd);
	if (memory->copy != NULL)
		munmap(memory->copy, memory->copy_size);
	mappings_free(memory->mappings, memory->mapping_count);
	free(memory->resident);
	free(memory->contents);
	*memory = (struct process_memory){0};
}

static void read_contents(struct process_memory *memory, const struct page_contents *contents,
			  uint64_t address, uint8_t *buffer, size_t size)
{
	if (contents->needs_proc_mem
		    ? pread(memory->mem_fd, buffer, size, (off_t)address) == (ssize_t)size
		    : process_read(memory->tid, address, buffer, size))
		return;
	memory->has_unreadable = true;
	memset(buffer, 0, size);
}

static void leave_out(struct process_memory *memory, const struct memory_range *skipped,
		      size_t count)
{
	AUTO(memory_release) struct page_contents *all = memory->contents;
	const size_t all_count = memory->content_count;

	memory->contents = NULL;
	memory->content_count = 0;
	for (size_t i = 0; i < all_count; i++) {
		struct page_contents rest = all[i];

		for (size_t j = ranges_first_above(skipped, count, sizeof(*skipped), rest.start);
		     j < count && skipped[j].start < rest.end; j++) {
			if (skipped[j].start > rest.start)
				APPEND(memory->contents, memory->content_count) =
					(struct page_contents){rest.start, skipped[j].start, NULL,
							       rest.needs_proc_mem};
			rest.start = skipped[j].end;
		}
		if (rest.start < rest.end)
			APPEND(memory->contents, memory->content_count) = rest;
	}
}

void process_memory_copy(struct process_memory *memory, const struct memory_range *skipped,
			 size_t count)
{
	size_t size = PAGE_BYTES;

	leave_out(memory, skipped, count);
	for (size_t i = 0; i < memory->content_count; i++)
		size += memory->contents[i].end - memory->contents[i].start;
	uint8_t *copy = size <= spare_memory() / 2 ? mmap(NULL, size, PROT_READ | PROT_WRITE,
							  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
						   : MAP_FAILED;

	if (copy == MAP_FAILED)
		return;
	/* Page faults would be most of the program's pause. */
	(void)madvise(copy, size, MADV_HUGEPAGE);
	memory->copy = copy;
	memory->copy_size = size;
	memory->is_copied = true;
	for (size_t i = 0; i < memory->content_count; i++) {
		struct page_contents *contents = &memory->contents[i];

		contents->copy = copy;
		for (uint64_t at = contents->start; at < contents->end;) {
			const size_t part = MIN_OF(contents->end - at, LARGEST_READ);

			read_contents(memory, contents, at, copy, part);
			at += part;
			copy += part;
		}
	}
}

/* Most visits follow the one before. */
static size_t first_contents(struct process_memory *memory, uint64_t address)
{
	const size_t last = memory->last_visited;

	if (last >= memory->content_count || memory->contents[last].start > address ||
	    memory->contents[last].end <= address)
		memory->last_visited = ranges_first_above(memory->contents, memory->content_count,
							  sizeof(struct page_contents), address);
	return memory->last_visited;
}

NOINLINE static void visit_in_place(struct process_memory *memory,
				    const struct page_contents *contents, struct memory_range range,
				    contents_visitor *visit, void *context)
{
	uint8_t window[WINDOW_BYTES];

	for (uint64_t at = range.start; at < range.end; at += sizeof(window)) {
		const size_t size = MIN_OF(range.end - at, sizeof(window));

		read_contents(memory, contents, at, window, size);
		visit(context, at, window, size);
	}
}

void process_memory_visit(struct process_memory *memory, uint64_t start, uint64_t end,
			  contents_visitor *visit, void *context)
{
	if (start >= end)
		return;
	for (size_t i = first_contents(memory, start);
	     i < memory->content_count && memory->contents[i].start < end; i++) {
		const struct page_contents *contents = &memory->contents[i];
		const struct memory_range range = {MAX_OF(start, contents->start),
						   MIN_OF(end, contents->end)};

		if (contents->copy != NULL)
			visit(context, range.start,
			      contents->copy + (range.start - contents->start),
			      range.end - range.start);
		else
			visit_in_place(memory, contents, range, visit, context);
	}
}

static void take_word(void *context, uint64_t address, const uint8_t *bytes, size_t size)
{
	(void)address;
	memcpy(context, bytes, size);
}

uint64_t process_memory_word(struct process_memory *memory, uint64_t address, size_t word_bytes)
{
	uint64_t word = 0;

	if (address % word_bytes == 0)
		process_memory_visit(memory, address, address + word_bytes, take_word, &word);
	return word;
}
