#include "query/lifetimes.h"

#include <stdlib.h>
#include <string.h>

#include "config/heap_names.h"
#include "util/xalloc.h"

/* Only the frames that have blocks get a histogram. */
struct frame_histograms {
	struct map by_frame;
	struct lifetime_histogram *histograms;
	size_t count;
};

static void add(struct lifetime_histogram *histogram, const struct profile_lifetimes *item)
{
	histogram->counts[item->bucket] =
		value_add(histogram->counts[item->bucket], (int64_t)item->count);
	histogram->total_ns[item->bucket] += (double)item->total_ns;
	histogram->samples[item->bucket] += (double)item->samples;
}

static uint32_t charged_frame_of(const struct selection *selection, uint32_t stack)
{
	return selection->nodes[selection->stacks[stack].end[END_AT_FLAT]].frame;
}

/* Counts are left in units of 1/PROFILE_WEIGHT_ONE. */
static void add_file(struct lifetimes *lifetimes, struct frame_histograms *frames,
		     const struct selection *selection, size_t file)
{
	const struct profile *profile = &selection->inputs->files[file].profile;
	const bool is_sampled = profile->header.every != 0 || profile->header.sample_bytes != 0;
	AUTO(map_deinit) struct map stacks = {0};

	for (size_t i = 0; i < selection->kept_count; i++)
		if (selection->kept[i].file == file)
			(void)map_intern(&stacks, selection->kept[i].counters, 0,
					 selection->kept[i].stack);
	for (size_t i = 0; i < profile->memory->lifetime_count; i++) {
		struct profile_lifetimes item = profile->memory->lifetimes[i];
		const uint32_t stack = map_get(&stacks, item.counters, 0);

		if (stack == MAP_ABSENT)
			continue;
		const uint32_t fresh = (uint32_t)frames->count;
		const uint32_t index =
			map_intern(&frames->by_frame, charged_frame_of(selection, stack), 0, fresh);

		if (index >= fresh)
			APPEND(frames->histograms, frames->count) = (struct lifetime_histogram){0};
		item.count *= is_sampled ? 1 : PROFILE_WEIGHT_ONE;
		add(&frames->histograms[index], &item);
		add(&lifetimes->all, &item);
	}
}

/* Turns the counts into blocks, and returns their sum. */
static int64_t settle(struct lifetime_histogram *histogram, int64_t *median_ns)
{
	int64_t freed = 0;
	int64_t below = 0;

	for (size_t i = 0; i < PROFILE_LIFETIME_BUCKETS; i++) {
		histogram->counts[i] = value_add(histogram->counts[i], PROFILE_WEIGHT_ONE / 2) /
				       (int64_t)PROFILE_WEIGHT_ONE;
		freed += histogram->counts[i];
	}
	*median_ns = 0;
	for (size_t i = 0; i < PROFILE_LIFETIME_BUCKETS && below < (freed + 1) / 2; i++) {
		const double mean = histogram->total_ns[i] / MAX_OF(histogram->samples[i], 1);

		below += histogram->counts[i];
		*median_ns = (int64_t)MIN_OF(mean, (double)((uint64_t)1 << i));
	}
	return freed;
}

static int compare_functions(const void *left, const void *right)
{
	const struct function_lifetimes *a = left;
	const struct function_lifetimes *b = right;
	const int64_t a_blocks = value_add(a->freed, a->live);
	const int64_t b_blocks = value_add(b->freed, b->live);

	return a_blocks != b_blocks ? ORDER_OF(b_blocks, a_blocks) : strcmp(a->name, b->name);
}

static bool check_recorded(const struct selection *selection, struct error *err)
{
	const struct inputs *inputs = selection->inputs;
	const char *lack = series_lacks(selection->series, METRIC_LIVE);

	if (inputs->has_base || inputs->moments.at != NULL || selection->metric == METRIC_RETAINED)
		return fail(err,
			    "lifetimes are of a whole run; leave out --base, --at, --since and "
			    "--metric");
	if (lack != NULL || strcmp(selection->series->name, MAPPING_HEAP) == 0)
		return fail(err, "%s has no lifetimes: %s", selection->series->name,
			    lack != NULL ? lack : "its blocks can be cut in pieces");
	for (size_t i = 0; i < inputs->count; i++)
		if (!inputs->files[i].profile.options.lifetimes)
			return fail(err, "%s has no lifetimes; record with --lifetimes",
				    inputs->files[i].profile.path);
	return true;
}

bool lifetimes_init(struct lifetimes *lifetimes, const struct selection *selection,
		    struct error *err)
{
	AUTO(memory_release) int64_t *live = NEW_ARRAY(int64_t, selection->frame_count);
	struct frame_histograms frames = {0};

	*lifetimes = (struct lifetimes){.live = selection->totals[METRIC_LIVE_COUNT]};
	if (!check_recorded(selection, err))
		return false;
	for (size_t file = 0; file < selection->inputs->count; file++)
		add_file(lifetimes, &frames, selection, file);
	lifetimes->freed = settle(&lifetimes->all, &lifetimes->median_ns);
	for (uint32_t stack = 0; stack < selection->stack_count; stack++) {
		int64_t *sum = &live[charged_frame_of(selection, stack)];

		*sum = value_add(*sum, selection->values[METRIC_LIVE_COUNT][stack]);
	}
	for (uint32_t frame = 0; frame < selection->frame_count; frame++) {
		struct function_lifetimes row = {selection->frames[frame].label, 0, live[frame], 0};
		const uint32_t index = map_get(&frames.by_frame, frame, 0);

		if (index < frames.count)
			row.freed = settle(&frames.histograms[index], &row.median_ns);
		if (row.freed != 0 || row.live != 0)
			APPEND(lifetimes->functions, lifetimes->function_count) = row;
	}
	memory_sort(lifetimes->functions, lifetimes->function_count, sizeof(*lifetimes->functions),
		    compare_functions);
	map_deinit(&frames.by_frame);
	free(frames.histograms);
	return true;
}

void lifetimes_deinit(struct lifetimes *lifetimes)
{
	free(lifetimes->functions);
	*lifetimes = (struct lifetimes){0};
}
