#include "scan/own_pages.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/ledger.h"
#include "os/syscall.h"
#include "scan/process_memory.h"
#include "scan/remote_table.h"
#include "scan/run_survey.h"
#include "util/xalloc.h"

#define PAGEMAP_BATCH 4096
/* The records of processes that were killed say that they run. */
#define PROCESSES_TRIED 64

struct page_count {
	int pagemap;
	struct memory_range run; /* of ours, and not counted yet */
	struct mapping *mappings;
	size_t mapping_count;
	uint64_t bytes;
};

/* Anonymous pages that are shared may be the kernel's page of zeros, which is no part of RSS. */
static void count_range(struct page_count *count, struct memory_range range)
{
	uint64_t bits[PAGEMAP_BATCH];

	for (uint64_t at = range.start; at < range.end; at += PAGEMAP_BATCH * PAGE_BYTES) {
		const size_t pages = MIN_OF((range.end - at) / PAGE_BYTES, PAGEMAP_BATCH);
		const ssize_t got = pread(count->pagemap, bits, pages * sizeof(*bits),
					  (off_t)(at / PAGE_BYTES * sizeof(*bits)));

		if (got <= 0)
			return;
		for (size_t i = 0; i < (size_t)got / sizeof(*bits); i++)
			if ((bits[i] & PAGEMAP_PRESENT) &&
			    (bits[i] & (PAGEMAP_EXCLUSIVE | PAGEMAP_FILE)))
				count->bytes += PAGE_BYTES;
	}
}

static bool is_profile(const struct page_count *count, uint64_t address)
{
	const size_t i = ranges_first_above(count->mappings, count->mapping_count,
					    sizeof(*count->mappings), address);

	return i < count->mapping_count && count->mappings[i].start <= address &&
	       count->mappings[i].is_profile;
}

static void visit_entry(void *context, uint64_t key, uint64_t keys, uint64_t value)
{
	struct page_count *count = context;

	if (value != PAGE_TABLE_OURS || is_profile(count, key * PAGE_BYTES))
		return;
	if (key * PAGE_BYTES != count->run.end) {
		count_range(count, count->run);
		count->run.start = key * PAGE_BYTES;
	}
	count->run.end = (key + keys) * PAGE_BYTES;
}

static uint64_t own_bytes(pid_t pid, const struct scan_directory *directory, struct mapping profile)
{
	AUTO(memory_release) char *maps = memory_format("/proc/%d/maps", pid);
	AUTO(memory_release) char *pagemap = memory_format("/proc/%d/pagemap", pid);
	struct page_count count = {.pagemap = open(pagemap, O_RDONLY | O_CLOEXEC)};
	struct error ignored;

	if (count.pagemap < 0)
		return 0;
	(void)mappings_read(maps, &count.mappings, &count.mapping_count, &ignored);
	if (mappings_mark_profile(count.mappings, count.mapping_count, profile) &&
	    remote_table_visit(pid, directory->ledger, visit_entry, &count)) {
		count_range(&count, count.run);
		count_range(&count,
			    (struct memory_range){directory->image_start,
						  ROUND_UP(directory->image_end, PAGE_BYTES)});
		for (size_t i = 0; i < count.mapping_count; i++)
			if (count.mappings[i].is_profile)
				count_range(&count, (struct memory_range){count.mappings[i].start,
									  count.mappings[i].end});
	} else {
		count.bytes = 0;
	}
	mappings_free(count.mappings, count.mapping_count);
	close(count.pagemap);
	return count.bytes;
}

size_t own_pages_measure(int fd, struct profile_live rows[OWN_PAGES_PROCESSES])
{
	AUTO(run_survey_deinit) struct run_survey survey;
	const struct mapping profile = mapping_of_profile(fd);
	struct scan_directory directory;
	size_t count = 0;

	run_survey_init(&survey, fd);
	for (size_t i = 0;
	     i < MIN_OF(survey.running_count, PROCESSES_TRIED) && count < OWN_PAGES_PROCESSES;
	     i++) {
		const struct surveyed_process *process = &survey.running[i];
		size_t known = survey.directory_count;

		while (known > 0 &&
		       !scan_directory_read(&directory, process->pid, survey.directories[known - 1],
					    survey.header.run_id))
			known--;
		const uint64_t ns = sys_clock_ns(CLOCK_MONOTONIC);
		const uint64_t bytes = known > 0 && directory.process == process->ref
					       ? own_bytes(process->pid, &directory, profile)
					       : 0;

		if (bytes != 0)
			rows[count++] = (struct profile_live){process->ref, PROFILE_LIVE_OURS,
							      (int64_t)bytes, (int64_t)ns, 0};
	}
	return count;
}
