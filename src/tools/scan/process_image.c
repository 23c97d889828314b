#include "scan/process_image.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "format/shadow_listing.h"
#include "os/syscall.h"
#include "ptrace/proc.h"
#include "scan/remote_table.h"
#include "util/xalloc.h"

/* A stop that finds a block on the move is repeated. Each costs the program little. */
#define MOST_STOPS 100
#define LARGEST_TABLE_BYTES ((uint64_t)64 << 30)
/* A function may keep data this far below the stack pointer. */
#define RED_ZONE_BYTES 128U
#define BETWEEN_STOPS_US 200
#define LONGEST_TRYING_NS ((uint64_t)250000000)

static pid_t any_thread(const struct process_image *image)
{
	return image->stop.threads[0].tid;
}

struct block_listing {
	struct process_image *image;
	bool is_pooled;
	uint16_t interior;
};

static bool read_for_listing(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct block_listing *listing = context;

	return process_read(any_thread(listing->image), address, bytes, size);
}

static void add_block(void *context, uint64_t address, struct block block)
{
	const struct block_listing *listing = context;
	struct block_index *index = &listing->image->index;
	const uint64_t address_limit = (uint64_t)1 << 62;

	if (index->count < MAX_BLOCKS && address < address_limit && block.size < address_limit)
		APPEND(index->blocks, index->count) =
			(struct live_block){address,  block.size,         block.counters,
					    NO_BLOCK, listing->is_pooled, listing->interior};
}

static bool list_blocks(struct process_image *image, const struct options *options)
{
	block_index_deinit(&image->index);
	for (size_t i = 0; i < COUNT_OF(image->directory.heaps); i++) {
		const struct scan_heap *heap = &image->directory.heaps[i];
		struct block_listing context = {image, heap->kind == SCAN_HEAP_POOL,
						i < options->heap_count ? options->heaps[i].interior
									: 0};
		struct shadow_listing listing = {read_for_listing, add_block, &context,
						 LARGEST_TABLE_BYTES};

		if (heap->kind != SCAN_HEAP_NONE && heap->blocks != 0 &&
		    !shadow_list(&listing, heap->blocks))
			return false;
	}
	return image->index.count < MAX_BLOCKS;
}

/* During realloc a block is in no table, so the blocks that it points to would look lost. */
static bool stop_at_rest(struct process_image *image, const struct image_request *request,
			 struct error *err)
{
	const uint64_t start_ns = sys_clock_ns(CLOCK_MONOTONIC);

	for (int stops = 1;; stops++) {
		image->ns = sys_clock_ns(CLOCK_MONOTONIC);
		if (!stopped_process_init(&image->stop, image->target.pid, err))
			return false;
		if (!scan_directory_read(&image->directory, any_thread(image),
					 image->target.directory, request->survey->header.run_id))
			return fail(err, "it has started another program");
		image->stop.resume_transfer = image->directory.resume_transfer;

		const bool is_last = stops == MOST_STOPS ||
				     (stops > 3 && image->ns - start_ns > LONGEST_TRYING_NS);

		if ((image->directory.resizing == 0 || is_last) &&
		    list_blocks(image, request->options))
			break;
		if (is_last)
			return fail(err, "its table of live blocks could not be read");
		process_image_release(image);
		(void)usleep(BETWEEN_STOPS_US);
	}
	if (image->directory.resizing != 0)
		image->flags |= PROFILE_SNAPSHOT_RESIZING;
	return true;
}

static void add_ledger_range(void *context, uint64_t key, uint64_t count, uint64_t value)
{
	struct process_image *image = context;
	struct ledger_range *last =
		image->ledger_count > 0 ? &image->ledger[image->ledger_count - 1] : NULL;

	if (last != NULL && last->end == key * PAGE_BYTES &&
	    (last->entry.value & ~PAGE_TABLE_FIRST) == value)
		last->end += count * PAGE_BYTES;
	else
		APPEND(image->ledger, image->ledger_count) = (struct ledger_range){
			key * PAGE_BYTES, (key + count) * PAGE_BYTES, {.value = value}};
}

static void add_words(struct stopped_thread *thread, const void *bytes, size_t size,
		      size_t word_bytes)
{
	for (size_t at = 0; at + word_bytes <= size; at += word_bytes) {
		uint64_t word = 0;

		memcpy(&word, (const char *)bytes + at, word_bytes);
		if (word != 0)
			APPEND(thread->words, thread->word_count) = word;
	}
}

static char *thread_name(pid_t pid, pid_t tid)
{
	AUTO(memory_release) char *path = memory_format("/proc/%d/comm", tid);
	char name[32] = "";

	if (tid == pid)
		return memory_format("the main thread");
	(void)sys_read_text(path, name, sizeof(name));
	return memory_format("thread %d %.*s", tid, (int)strcspn(name, "\n"), name);
}

/* The frames of exit or trapprof_snapshot have slots that still hold what earlier calls left. */
static void add_thread(struct process_image *image, const struct tracee *tracee,
		       const struct scan_caller *caller)
{
	struct stopped_thread thread = {
		.name = thread_name(image->target.pid, tracee->tid),
		.sp = tracee_sp(tracee),
		.thread_pointer = tracee_thread_pointer(tracee),
	};
	size_t size = 0;

	if (caller->sp != 0 && caller->thread_pointer == thread.thread_pointer) {
		thread.live_from = thread.sp = caller->sp;
		add_words(&thread, caller->registers, sizeof(caller->registers), sizeof(uint64_t));
	} else {
		thread.is_running = !tracee_is_waiting(tracee);
		/* Calls preserve no vector register, so a waiting thread's hold only leftovers. */
		AUTO(memory_release)
		void *vectors = thread.is_running ? tracee_read_vector_state(tracee, &size) : NULL;

		thread.live_from = thread.sp - MIN_OF(thread.sp, RED_ZONE_BYTES);
		add_words(&thread, &tracee->registers, sizeof(tracee->registers), sizeof(uint64_t));
		if (vectors != NULL)
			add_words(&thread, vectors, size, image->word_bytes);
	}
	APPEND(image->threads, image->thread_count) = thread;
}

/* An event loop may keep its only pointer to a connection in the kernel. */
static void read_epoll_data(struct process_image *image, pid_t fd)
{
	static const char kind[] = "anon_inode:[eventpoll]";
	AUTO(memory_release) char *link = memory_format("/proc/%d/fd/%d", any_thread(image), fd);
	char line[256];

	if (readlink(link, line, sizeof(line)) != (ssize_t)strlen(kind) ||
	    memcmp(line, kind, strlen(kind)) != 0)
		return;
	AUTO(memory_release)
	char *path = memory_format("/proc/%d/fdinfo/%d", any_thread(image), fd);
	FILE *file = fopen(path, "re");

	if (file == NULL) {
		image->flags |= PROFILE_SNAPSHOT_UNREADABLE;
		return;
	}
	while (fgets(line, sizeof(line), file) != NULL) {
		const char *data = strstr(line, " data:");
		const uint64_t word =
			data != NULL ? strtoull(data + strlen(" data:"), NULL, 16) : 0;

		APPEND(image->kernel_words, image->kernel_word_count) =
			image->word_bytes == sizeof(uint32_t) ? (uint32_t)word : word;
	}
	(void)fclose(file);
}

static void read_kernel_words(struct process_image *image)
{
	AUTO(memory_release) char *directory = memory_format("/proc/%d/fd", any_thread(image));
	AUTO(memory_release) pid_t *fds = NULL;

	for (size_t i = proc_list_ids(directory, &fds); i-- > 0;)
		read_epoll_data(image, fds[i]);
}

static bool holds_a_stack(const struct process_image *image, const struct ledger_range *range)
{
	for (size_t i = 0; i < image->thread_count; i++)
		if (image->threads[i].sp - range->start < range->end - range->start)
			return true;
	return false;
}

/* Copies all but our own memory, which is as large as the heap and never searched. */
static void copy_memory(struct process_image *image)
{
	AUTO(memory_release) struct memory_range *skipped = NULL;
	size_t count = 0;

	for (size_t i = 0; i < image->ledger_count; i++) {
		const struct ledger_range *range = &image->ledger[i];
		const struct mapping *mapping =
			process_memory_mapping(&image->memory, range->start);

		if (range->entry.kind == LEDGER_OURS && mapping != NULL && !mapping->is_profile &&
		    !holds_a_stack(image, range))
			APPEND(skipped, count) = (struct memory_range){
				range->start, MIN_OF(range->end, mapping->end)};
	}
	for (size_t i = 0; i < image->memory.mapping_count; i++)
		if (image->memory.mappings[i].is_profile)
			APPEND(skipped, count) = (struct memory_range){
				image->memory.mappings[i].start, image->memory.mappings[i].end};
	ranges_sort(skipped, count);
	process_memory_copy(&image->memory, skipped, count);
}

bool process_image_init(struct process_image *image, const struct image_request *request,
			struct error *err)
{
	const struct run_survey *survey = request->survey;
	const struct mapping profile = mapping_of_profile(survey->fd);
	struct scan_caller caller = {0};

	*image = (struct process_image){.target = request->target, .flags = survey->flags};
	image->flags |= request->options->scan ? 0 : PROFILE_SNAPSHOT_NO_SCAN;
	image->flags |= request->options->mmap ? 0 : PROFILE_SNAPSHOT_NO_LEDGER;
	for (size_t i = 0; i < request->options->heap_count; i++)
		if (request->options->heaps[i].is_partial &&
		    !request->options->heaps[i].holds_descriptors)
			image->flags |= PROFILE_SNAPSHOT_UNRECORDED;
	image->was_launched =
		(survey->header.flags & (PROFILE_LAUNCHED | PROFILE_ATTACHED)) == PROFILE_LAUNCHED;
	/* With a ledger, regions_find sees whether there are any. */
	image->has_older_blocks = !request->options->mmap && !image->was_launched;
	if (!stop_at_rest(image, request, err) ||
	    !process_memory_init(&image->memory, any_thread(image), err))
		return false;
	/* Whoever can write the profile can name any pid in it. */
	if (!mappings_mark_profile(image->memory.mappings, image->memory.mapping_count, profile))
		return fail(err, "it does not write to this profile");
	const pid_t tid = any_thread(image);

	image->word_bytes = image->stop.word_bytes;
	if (!remote_table_visit(tid, image->directory.ledger, add_ledger_range, image) ||
	    !word_set_init(&image->pool_words, tid, image->directory.pool_words) ||
	    !word_set_init(&image->malloc_words, tid, image->directory.malloc_words))
		return fail(err, "trapprof's tables in it could not be read");
	if (request->caller != 0 && !process_read(tid, request->caller, &caller, sizeof(caller)))
		caller = (struct scan_caller){0};
	for (size_t i = 0; i < image->stop.thread_count; i++)
		add_thread(image, &image->stop.threads[i], &caller);
	read_kernel_words(image);
	mapped_modules_init(&image->modules, &image->memory);
	if (request->wants_live)
		live_stacks_read(&image->live, survey->fd, image->target.process);
	copy_memory(image);
	return proc_is_alive(tid) || fail(err, "it was killed during the scan");
}

void process_image_release(struct process_image *image)
{
	if (image->stop.thread_count == 0)
		return;
	stopped_process_deinit(&image->stop);
	image->stop.thread_count = 0;
	image->pause_ns += sys_clock_ns(CLOCK_MONOTONIC) - image->ns;
}

void process_image_deinit(struct process_image *image)
{
	process_image_release(image);
	for (size_t i = 0; i < image->thread_count; i++) {
		free(image->threads[i].name);
		free(image->threads[i].words);
	}
	free(image->threads);
	free(image->ledger);
	free(image->regions);
	free(image->kernel_words);
	word_set_deinit(&image->pool_words);
	word_set_deinit(&image->malloc_words);
	live_stacks_deinit(&image->live);
	block_index_deinit(&image->index);
	mapped_modules_deinit(&image->modules);
	process_memory_deinit(&image->memory);
	*image = (struct process_image){0};
}
