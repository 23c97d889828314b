#include "scan/snapshot_writer.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "format/profile_append.h"
#include "os/syscall.h"
#include "scan/chunk_walk.h"
#include "scan/graph_builder.h"
#include "scan/holder_tree.h"
#include "scan/page_owners.h"

struct snapshot_parts {
	struct profile_snapshot head;
	struct scanned_sums sums;
	struct holder_tree tree;
	const struct live_stacks *live;
	const char *failure;
};

static void snapshot_parts_deinit(struct snapshot_parts *parts)
{
	scanned_sums_deinit(&parts->sums);
	holder_tree_deinit(&parts->tree);
}

static void put(FILE *out, const void *items, size_t count, size_t size)
{
	if (count != 0)
		(void)fwrite(items, size, count, out);
}

/* Returns where the text starts. */
static uint32_t put_text(FILE *texts, const char *text, size_t length)
{
	const uint32_t offset = (uint32_t)ftell(texts);

	put(texts, text, length, 1);
	(void)putc('\0', texts);
	return offset;
}

static void put_arrays(FILE *out, FILE *texts, const struct snapshot_parts *parts)
{
	put(out, parts->sums.rows, parts->sums.count, sizeof(*parts->sums.rows));
	for (size_t i = 0; i < parts->tree.holder_count; i++) {
		const struct folded_holder *holder = &parts->tree.holders[i];
		const struct profile_holder stored = {
			holder->parent, holder->counters,
			holder->name != NULL ? put_text(texts, holder->name, strlen(holder->name))
					     : 0,
			0};

		put(out, &stored, 1, sizeof(stored));
	}
	put(out, parts->tree.held, parts->tree.held_count, sizeof(*parts->tree.held));
	for (size_t i = 0; i < parts->live->count; i++)
		put(out, &parts->live->stacks[i].live, 1, sizeof(struct profile_live));
}

static bool append(const struct snapshot_order *order, struct snapshot_parts *parts,
		   struct error *err)
{
	const char *label = order->request.label;
	struct profile_snapshot *head = &parts->head;
	AUTO(memory_release) char *bytes = NULL;
	AUTO(memory_release) char *text = NULL;
	size_t size = 0;
	size_t text_size = 0;
	FILE *out = memory_checked(open_memstream(&bytes, &size));
	FILE *texts = memory_checked(open_memstream(&text, &text_size));

	put(out, head, 1, sizeof(*head));
	(void)put_text(texts, label, strnlen(label, PROFILE_LABEL_BYTES));
	(void)put_text(texts, parts->failure, strlen(parts->failure));
	put_arrays(out, texts, parts);

	bool is_whole = fclose(texts) == 0;

	put(out, text, text_size, 1);
	is_whole &= fclose(out) == 0;
	if (!is_whole)
		return fail(err, "the scanner ran out of memory");
	head->cause = order->request.cause;
	head->asked_ns = order->request.asked_ns;
	head->scanned_count = (uint32_t)parts->sums.count;
	head->holder_count = (uint32_t)parts->tree.holder_count;
	head->held_count = (uint32_t)parts->tree.held_count;
	head->live_count = (uint32_t)parts->live->count;
	head->text_size = (uint32_t)text_size;
	memcpy(bytes, head, sizeof(*head));
	return profile_file_append(order->file, PROFILE_CHUNK_SNAPSHOT, bytes, size, err);
}

static void record_failure(const struct snapshot_order *order, profile_ref process,
			   const char *reason)
{
	struct snapshot_parts parts = {
		.head = {.process = process, .ns = sys_clock_ns(CLOCK_MONOTONIC)},
		.live = &(const struct live_stacks){0},
		.failure = reason,
	};
	struct error ignored;

	(void)append(order, &parts, &ignored);
}

void snapshots_record_failure(const struct snapshot_order *order, const char *reason)
{
	record_failure(order, order->request.process, reason);
}

static void sum_classes(struct scanned_sums *sums, const struct process_image *image,
			const struct reachability *reach)
{
	const bool is_unsure =
		image->flags & (PROFILE_SNAPSHOT_UNSEEN_FREES | PROFILE_SNAPSHOT_UNREADABLE);

	for (size_t i = 0; i < image->index.count; i++) {
		const struct live_block *block = &image->index.blocks[i];
		struct profile_scanned *row = scanned_sums_row(sums, block->counters);
		enum leak_class class = leak_class_of(reach->passes[i]);

		class = is_unsure ? MAX_OF(class, LEAK_POSSIBLE) : class;
		row->bytes[class] += block->size;
		row->blocks[class]++;
	}
}

static void release(const struct snapshot_order *order, struct process_image *image)
{
	const bool was_stopped = image->stop.thread_count != 0;

	process_image_release(image);
	if (was_stopped && order->on_release != NULL && order->request.process != 0)
		order->on_release(order->context);
}

static bool take(const struct snapshot_order *order, const struct image_request *request,
		 struct error *err)
{
	AUTO(process_image_deinit) struct process_image image = {0};
	AUTO(snapshot_parts_deinit)
	struct snapshot_parts parts = {.live = &image.live, .failure = ""};
	AUTO(heap_graph_deinit) struct heap_graph graph = {0};
	AUTO(reachability_deinit) struct reachability reach = {0};

	if (!process_image_init(&image, request, err))
		return false;
	if (image.memory.is_copied)
		release(order, &image);
	regions_find(&image);
	page_owners_find(&image, &parts.head.resident, &parts.sums);
	heap_graph_init(&graph, &image);
	release(order, &image);
	image.flags |= image.memory.has_unreadable ? PROFILE_SNAPSHOT_UNREADABLE : 0;
	image.flags |= image.has_older_blocks ? PROFILE_SNAPSHOT_UNRECORDED : 0;
	process_memory_deinit(&image.memory);
	reachability_init(&reach, &graph);
	sum_classes(&parts.sums, &image, &reach);
	holder_tree_init(&parts.tree, &graph, &reach, &image.index, order->file->fd);
	parts.head.process = image.target.process;
	parts.head.ns = image.ns;
	parts.head.pause_ns = image.pause_ns;
	parts.head.flags = image.flags;
	return append(order, &parts, err);
}

bool snapshots_take(const struct snapshot_order *order, struct error *err)
{
	AUTO(run_survey_deinit) struct run_survey survey;
	const profile_ref wanted = order->request.process;
	struct image_request request = {
		.survey = &survey,
		.options = order->options,
		.caller = wanted != 0 ? order->request.caller : 0,
		.wants_live = order->request.cause == PROFILE_SNAPSHOT_ASKED,
	};
	bool has_failed = false;
	size_t taken = 0;

	run_survey_init(&survey, order->file->fd);
	for (size_t i = 0; i < survey.running_count; i++) {
		const struct surveyed_process process = survey.running[i];
		struct error why;

		if (wanted != 0 && process.ref != wanted)
			continue;
		const bool is_found = run_survey_find(&survey, process, &request.target, &why);

		/* The record of a process that was killed says that it runs. */
		if (!is_found && errno == ESRCH && wanted == 0)
			continue;
		if (is_found && take(order, &request, &why)) {
			taken++;
			continue;
		}
		record_failure(order, process.ref, why.text);
		has_failed = !fail(err, "no snapshot of process %d: %.900s", process.pid, why.text);
	}
	if (taken == 0 && !has_failed)
		return fail(err, "no process of this run is running");
	return !has_failed;
}
