#include "query/residency.h"

#include <stdlib.h>
#include <string.h>

#include "symbolize/charged_frames.h"
#include "util/xalloc.h"

#define CALLERS_SHOWN 4
/* Advice is for a part of at least this size, and a tenth of the program's RSS. */
#define WORTH_ADVICE ((int64_t)1 << 20)

struct owner_tally {
	struct resident_owner **owners;
	size_t *count;
	struct map by_name;
};

struct residency_sum {
	struct residency *residency;
	struct string_table *texts;
	struct owner_tally pinners, mappers;
	enum profile_allocator allocator;
	uint32_t most_arenas;
};

const char *rss_part_name(enum rss_part part)
{
	static const char *const names[RSS_PARTS] = {"live",   "overhead", "pinned",   "kept",
						     "mapped", "files",    "trapprof", "other"};

	return names[part];
}

static void add(int64_t *sum, uint64_t amount, const struct input *input)
{
	*sum = (input->is_base ? value_subtract : value_add)(*sum, (int64_t)amount);
}

static void charge(struct residency_sum *sum, struct owner_tally *tally, const struct input *input,
		   const struct profile_scanned *row, uint64_t bytes)
{
	struct charged_frame frames[1 + CALLERS_SHOWN];
	struct counters_origin origin;

	if (bytes == 0 || !profile_counters_origin(&input->profile, row->counters, &origin))
		return;
	const size_t depth = charged_frames(&input->profile, &input->names, origin.node,
					    origin.probe, true, frames, COUNT_OF(frames));
	const uint32_t fresh = (uint32_t)*tally->count;
	const uint32_t index =
		map_intern(&tally->by_name, (uintptr_t)frames[0].frame->name, 0, fresh);

	if (index >= fresh)
		APPEND(*tally->owners, *tally->count) =
			(struct resident_owner){.name = frames[0].frame->name, .callers = ""};
	struct resident_owner *owner = &(*tally->owners)[index];

	add(&owner->bytes, bytes, input);
	add(&owner->live, row->pinning, input);
	if ((int64_t)bytes <= owner->heaviest)
		return;
	owner->heaviest = (int64_t)bytes;
	owner->callers = "";
	for (size_t i = 1; i < depth; i++)
		owner->callers = string_format(sum->texts, "%s%s%s", owner->callers,
					       i > 1 ? " < " : "", frames[i].frame->name);
}

static void add_snapshot(struct residency_sum *sum, const struct input *input,
			 const struct snapshot *snapshot)
{
	const struct profile_rss *resident = &snapshot->head.resident;
	struct residency *residency = sum->residency;

	for (enum rss_part part = 0; part < RSS_PARTS; part++) {
		add(&residency->parts[part], resident->parts[part], input);
		add(&residency->total, resident->parts[part], input);
	}
	add(&residency->untouched, resident->untouched, input);
	add(&residency->unrecorded, resident->unrecorded, input);
	add(&residency->swap, resident->swap, input);
	add(&residency->lazy_free, resident->lazy_free, input);
	add(&residency->huge, resident->huge, input);
	for (const struct profile_scanned *row = snapshot->scanned;
	     row != NULL && row < snapshot->scanned + snapshot->head.scanned_count; row++) {
		charge(sum, &sum->pinners, input, row, row->pinned);
		charge(sum, &sum->mappers, input, row, row->mapped);
	}
	if (input->is_base)
		return;
	residency->process_count++;
	residency->has_ledger &= !(snapshot->head.flags & PROFILE_SNAPSHOT_NO_LEDGER);
	residency->knows_rounding &=
		resident->allocator == PROFILE_ALLOCATOR_GLIBC || resident->parts[RSS_LIVE] == 0;
	if (resident->allocator <= PROFILE_ALLOCATOR_MIMALLOC)
		sum->allocator =
			MAX_OF(sum->allocator, (enum profile_allocator)resident->allocator);
	sum->most_arenas = MAX_OF(sum->most_arenas, resident->arenas);
}

static int compare_owners(const void *left, const void *right)
{
	const struct resident_owner *a = left;
	const struct resident_owner *b = right;

	return a->bytes != b->bytes ? ORDER_OF(value_magnitude(b->bytes), value_magnitude(a->bytes))
				    : strcmp(a->name, b->name);
}

static bool is_large(const struct residency *residency, int64_t bytes)
{
	return bytes >= WORTH_ADVICE &&
	       bytes >= value_subtract(residency->total, residency->parts[RSS_TRAPPROF]) / 10;
}

static void advise(struct residency_sum *sum)
{
	static const char *const ways_to_return[] = {
		[PROFILE_ALLOCATOR_UNKNOWN] = ("Ask the allocator to return its free pages, or "
					       "with glibc call malloc_trim(0)"),
		[PROFILE_ALLOCATOR_GLIBC] = "Call malloc_trim(0) after a burst",
		[PROFILE_ALLOCATOR_JEMALLOC] =
			"Set MALLOC_CONF=background_thread:true,dirty_decay_ms:1000",
		[PROFILE_ALLOCATOR_TCMALLOC] =
			"Call MallocExtension_ReleaseFreeMemory, or raise TCMALLOC_RELEASE_RATE",
		[PROFILE_ALLOCATOR_MIMALLOC] =
			"Call mi_collect(true), or set MIMALLOC_PURGE_DELAY=0",
	};
	struct residency *residency = sum->residency;
	const int64_t *parts = residency->parts;

	if (is_large(residency, parts[RSS_KEPT]))
		APPEND(residency->advice, residency->advice_count) = string_format(
			sum->texts, "%s: that can give back up to %s.",
			ways_to_return[sum->allocator], figure_bytes(parts[RSS_KEPT]).text);
	if (sum->most_arenas >= 2 &&
	    is_large(residency, value_add(parts[RSS_KEPT], parts[RSS_PINNED])))
		APPEND(residency->advice, residency->advice_count) = string_format(
			sum->texts,
			"glibc has %u arenas, and each keeps free memory of its own: try "
			"MALLOC_ARENA_MAX=2.",
			sum->most_arenas + 1);
	if (is_large(residency, parts[RSS_PINNED]) && residency->pinner_count > 0)
		APPEND(residency->advice, residency->advice_count) = string_format(
			sum->texts,
			"No trim frees pinned pages. Keep the long-lived blocks of %s apart from "
			"short-lived ones, in a pool of their own.",
			residency->pinners[0].name);
}

bool residency_init(struct residency *residency, const struct selection *selection,
		    struct error *err)
{
	const struct inputs *inputs = selection->inputs;
	struct residency_sum sum = {
		.residency = residency,
		.texts = symbolizer_strings(inputs->symbolizer),
		.pinners = {&residency->pinners, &residency->pinner_count, {0}},
		.mappers = {&residency->mappers, &residency->mapper_count, {0}},
	};
	bool has_every_file = true;

	*residency = (struct residency){.has_ledger = true, .knows_rounding = true};
	for (const struct input *input = inputs->files; input < inputs->files + inputs->count;
	     input++) {
		const struct profile *profile = &input->profile;
		const struct chosen_moment *moment = &profile->memory->moment;

		has_every_file &= moment->snapshot_count > 0;
		for (size_t i = 0; i < profile->process_count; i++)
			if (moment->snapshots[i] != NULL &&
			    (moment->is_left_out == NULL || !moment->is_left_out[i]) &&
			    filter_keeps_process(&selection->filter, &profile->processes[i]))
				add_snapshot(&sum, input, moment->snapshots[i]);
	}
	map_deinit(&sum.pinners.by_name);
	map_deinit(&sum.mappers.by_name);
	memory_sort(residency->pinners, residency->pinner_count, sizeof(struct resident_owner),
		    compare_owners);
	memory_sort(residency->mappers, residency->mapper_count, sizeof(struct resident_owner),
		    compare_owners);
	if (!inputs->has_base)
		advise(&sum);
	return (has_every_file && residency->process_count > 0) ||
	       fail(err, "the owners of resident memory are unknown: " NO_SNAPSHOT_TEXT);
}

void residency_deinit(struct residency *residency)
{
	free(residency->pinners);
	free(residency->mappers);
	free((void *)residency->advice);
	*residency = (struct residency){0};
}
