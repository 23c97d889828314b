#include "reader/own_rss.h"

#include "util/xalloc.h"

/* The most that the table of live blocks takes for a small one. */
#define BYTES_PER_BLOCK 24

struct own_measure {
	uint64_t ns;
	double bytes;
	double count, rss; /* of the heap's timeline, at that time */
};

static int compare_times(const void *left, const void *right)
{
	const struct own_measure *a = left;
	const struct own_measure *b = right;

	return ORDER_OF(a->ns, b->ns);
}

static struct own_measure place(const struct profile_heap *heap, size_t count, uint64_t ns,
				uint64_t bytes)
{
	const size_t rank = memory_rank(heap->moments, count, sizeof(*heap->moments), ns);
	const struct profile_moment *before = &heap->moments[MAX_OF(rank, 1) - 1];
	const struct profile_moment *after = &heap->moments[MIN_OF(rank, count - 1)];
	const double part = after->ns > before->ns && ns > before->ns
				    ? (double)(ns - before->ns) / (double)(after->ns - before->ns)
				    : 0;

	return (struct own_measure){
		ns, (double)bytes, (double)before->count * (1 - part) + (double)after->count * part,
		(double)before->rss * (1 - part) + (double)after->rss * part};
}

/* In order of time. Free the result. */
static struct own_measure *measures_of(const struct profile *profile,
				       const struct process_heap *heap, size_t moments,
				       size_t *count)
{
	const struct memory_records *records = profile->memory;
	struct own_measure *measures = NULL;

	for (size_t i = 0; i < records->history_count; i++) {
		const struct history_moment *moment = &records->history[i];

		/* These rows come last. */
		for (size_t j = moment->count;
		     j-- > 0 && (moment->rows[j].flags & PROFILE_LIVE_OURS);)
			if (moment->rows[j].counters == profile->processes[heap->process].ref)
				APPEND(measures, *count) = place(&heap->record, moments,
								 (uint64_t)moment->rows[j].count,
								 (uint64_t)moment->rows[j].bytes);
	}
	for (size_t i = 0; i < records->snapshot_count; i++) {
		const struct snapshot *snapshot = &records->snapshots[i];

		if (snapshot->process == heap->process && snapshot->failure == NULL)
			APPEND(measures, *count) =
				place(&heap->record, moments, snapshot->head.ns,
				      snapshot->head.resident.parts[RSS_TRAPPROF]);
	}
	memory_sort(measures, *count, sizeof(*measures), compare_times);
	return measures;
}

static double estimate(const struct own_measure *measures, size_t count,
		       const struct profile_moment *moment)
{
	const size_t rank = memory_rank(measures, count, sizeof(*measures), moment->ns);
	const struct own_measure *before = &measures[MAX_OF(rank, 1) - 1];
	const struct own_measure *after = &measures[MIN_OF(rank, count - 1)];
	const double blocks = (double)moment->count - before->count;
	const double in_proportion = before->bytes * (double)moment->rss / MAX_OF(before->rss, 1);

	if (rank == 0)
		return MIN_OF(before->bytes, in_proportion);
	if (rank == count)
		return MAX_OF(before->bytes,
			      MIN_OF(in_proportion, before->bytes + blocks * BYTES_PER_BLOCK));
	return before->bytes +
	       (after->bytes - before->bytes) * blocks / MAX_OF(after->count - before->count, 1);
}

void own_rss_subtract(struct profile *profile)
{
	profile->memory->is_measured = NEW_ARRAY(bool, profile->process_count);
	for (size_t i = 0; i < profile->heap_count; i++) {
		struct profile_heap *heap = &profile->heaps[i].record;
		const size_t moments = MIN_OF(heap->moment_count, PROFILE_MOMENTS);
		size_t count = 0;
		AUTO(memory_release)
		struct own_measure *measures =
			moments > 0 ? measures_of(profile, &profile->heaps[i], moments, &count)
				    : NULL;

		profile->memory->is_measured[profile->heaps[i].process] = count > 0;
		for (size_t j = 0; count > 0 && j < moments; j++) {
			const double own = estimate(measures, count, &heap->moments[j]);

			if (own > 0 && own < (double)heap->moments[j].rss)
				heap->moments[j].rss -= (uint64_t)own;
		}
	}
}
