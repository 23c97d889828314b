#include "reader/histogram.h"

#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

/* So that every bucket's end, and every total, fits an int64_t. */
#define USABLE_BUCKETS (LATENCY_BUCKETS - (2U << LATENCY_STEP_BITS))
#define MAX_TOTAL (INT64_MAX / 4096)

static const struct {
	const char *name;
	int64_t per_mille;
} percentiles[PERCENTILES] = {{"p50", 500}, {"p90", 900}, {"p99", 990}, {"p999", 999}};

const char *percentile_name(enum percentile percentile)
{
	return percentiles[percentile].name;
}

static void widen(struct histogram *histogram, uint32_t bucket)
{
	const uint32_t old_first = histogram->length > 0 ? histogram->first : bucket;
	const uint32_t first = ROUND_DOWN(MIN_OF(old_first, bucket), PROFILE_LATENCY_ROW);
	const uint32_t end =
		ROUND_UP(MAX_OF(old_first + histogram->length, bucket + 1), PROFILE_LATENCY_ROW);
	int64_t *counts = NEW_ARRAY(int64_t, end - first);

	if (histogram->length > 0)
		memcpy(counts + (old_first - first), histogram->counts,
		       histogram->length * sizeof(*counts));
	free(histogram->counts);
	*histogram = (struct histogram){counts, first, end - first, histogram->total};
}

void histogram_add(struct histogram *histogram, uint64_t bucket, int64_t count)
{
	if (count <= 0 || count > MAX_TOTAL - histogram->total || bucket >= USABLE_BUCKETS)
		return;
	if (bucket - histogram->first >= histogram->length)
		widen(histogram, (uint32_t)bucket);
	histogram->counts[bucket - histogram->first] += count;
	histogram->total += count;
}

void histogram_merge(struct histogram *sum, const struct histogram *histogram)
{
	for (uint32_t i = 0; i < histogram->length; i++)
		histogram_add(sum, histogram->first + i, histogram->counts[i]);
}

void histogram_deinit(struct histogram *histogram)
{
	free(histogram->counts);
	*histogram = (struct histogram){0};
}

int64_t histogram_percentile(const struct histogram *histogram, enum percentile percentile,
			     int64_t slower)
{
	const int64_t total = histogram->total + MIN_OF(MAX_OF(slower, 0), MAX_TOTAL);
	int64_t rank = (total * percentiles[percentile].per_mille + 999) / 1000;

	for (uint32_t i = 0; i < histogram->length; i++) {
		const uint32_t bucket = histogram->first + i;

		rank -= histogram->counts[i];
		if (rank <= 0)
			return (int64_t)((latency_bucket_start(bucket) +
					  latency_bucket_start(bucket + 1)) /
					 2);
	}
	return total > 0 ? INT64_MAX : 0;
}

/* The calls in buckets [first, first + length). */
static int64_t calls_in(const struct histogram *histogram, uint32_t first, uint32_t length)
{
	int64_t sum = 0;

	for (uint32_t bucket = first; bucket < first + length; bucket++)
		if (bucket - histogram->first < histogram->length)
			sum += histogram->counts[bucket - histogram->first];
	return sum;
}

size_t histogram_bars(const struct histogram *histogram, struct histogram_bar **bars)
{
	const uint32_t most_bars = 24;
	uint32_t first = histogram->first;
	uint32_t last = first + histogram->length - 1;
	uint32_t step = 1; /* buckets to a bar, up to a power of two in time */
	size_t count = 0;

	while (calls_in(histogram, first, 1) == 0)
		first++;
	while (calls_in(histogram, last, 1) == 0)
		last--;
	while (step < 1U << LATENCY_STEP_BITS && last / step - first / step >= most_bars)
		step *= 2;
	*bars = NULL;
	for (uint32_t bucket = ROUND_DOWN(first, step); bucket <= last; bucket += step)
		APPEND(*bars, count) =
			(struct histogram_bar){(int64_t)latency_bucket_start(bucket),
					       (int64_t)latency_bucket_start(bucket + step),
					       calls_in(histogram, bucket, step)};
	return count;
}
