#include "query/timeline_buckets.h"

#include <string.h>

/* The snapshots of one heap in one process. */
struct heap_moments {
	const struct profile_moment *moments;
	size_t count;
	uint64_t origin_ns; /* the start of the run */
	uint64_t start_ns;  /* of the process, since the origin */
};

struct moments_cursor {
	size_t file, heap;
};

static uint64_t since(uint64_t origin_ns, uint64_t ns)
{
	return ns > origin_ns ? ns - origin_ns : 0;
}

static bool next_history(const struct selection *selection, bool of_base,
			 struct moments_cursor *cursor, struct heap_moments *history)
{
	for (; cursor->file < selection->inputs->count; cursor->file++, cursor->heap = 0) {
		const struct input *input = &selection->inputs->files[cursor->file];
		const struct profile *profile = &input->profile;

		while (input->is_base == of_base && cursor->heap < profile->heap_count) {
			const struct process_heap *heap = &profile->heaps[cursor->heap++];
			const struct process *process = &profile->processes[heap->process];

			if (strcmp(heap->name, selection->series->name) != 0 ||
			    heap->record.moment_count == 0 ||
			    !filter_keeps_process(&selection->filter, process))
				continue;
			*history = (struct heap_moments){
				.moments = heap->record.moments,
				.count = MIN_OF(heap->record.moment_count, PROFILE_MOMENTS),
				.origin_ns = profile->header.start_ns,
				.start_ns = since(profile->header.start_ns, process->start_ns),
			};
			return true;
		}
	}
	return false;
}

static uint64_t time_of(const struct heap_moments *history, size_t moment)
{
	return since(history->origin_ns, history->moments[moment].ns);
}

uint64_t timeline_span(const struct selection *selection, bool of_base)
{
	struct moments_cursor cursor = {0};
	struct heap_moments history;
	uint64_t span_ns = 0;

	while (next_history(selection, of_base, &cursor, &history))
		span_ns = MAX_OF(span_ns, time_of(&history, history.count - 1));
	return span_ns;
}

static uint64_t scaled(uint64_t value, uint64_t part, uint64_t whole)
{
	return (uint64_t)((unsigned __int128)value * part / whole);
}

static uint64_t between(uint64_t from, uint64_t to, uint64_t part, uint64_t whole)
{
	return to >= from ? from + scaled(to - from, part, whole)
			  : from - scaled(from - to, part, whole);
}

/* The state at `ns`, where `next` is the first snapshot after it. */
static struct profile_moment state_at(const struct heap_moments *history, size_t next, uint64_t ns)
{
	struct profile_moment from =
		next > 0 ? history->moments[next - 1] : (struct profile_moment){0};
	uint64_t from_ns = next > 0 ? time_of(history, next - 1) : history->start_ns;

	if (next == history->count)
		return (struct profile_moment){.count = from.count, .bytes = from.bytes};
	if (ns <= from_ns)
		return from;
	const struct profile_moment *to = &history->moments[next];
	uint64_t part = ns - from_ns, whole = MAX_OF(time_of(history, next) - from_ns, 1);

	return (struct profile_moment){
		/* The first hit after an idle time takes a snapshot: nothing changed before. */
		.live = from.live,
		/* A snapshot has 0 where the size could not be read. */
		.rss = from.rss != 0 && to->rss != 0 ? between(from.rss, to->rss, part, whole)
						     : from.rss,
		.count = between(from.count, to->count, part, whole),
		.bytes = between(from.bytes, to->bytes, part, whole),
	};
}

static void add_history(struct timeline_bucket *buckets, size_t count,
			const struct heap_moments *history)
{
	struct profile_moment before = {0};
	size_t next = 0;

	for (struct timeline_bucket *bucket = buckets; bucket < buckets + count; bucket++) {
		uint64_t live = before.live, rss = before.rss;

		for (; next < history->count && time_of(history, next) <= bucket->end_ns; next++) {
			const struct profile_moment *moment = &history->moments[next];

			live = MAX_OF(live, MAX_OF(moment->live, moment->highest_live));
			rss = MAX_OF(rss, moment->rss);
		}
		struct profile_moment after = state_at(history, next, bucket->end_ns);

		bucket->live = value_add(bucket->live, (int64_t)MAX_OF(live, after.live));
		bucket->rss = value_add(bucket->rss, (int64_t)MAX_OF(rss, after.rss));
		bucket->count = value_add(bucket->count, (int64_t)(after.count - before.count));
		bucket->bytes = value_add(bucket->bytes, (int64_t)(after.bytes - before.bytes));
		before = after;
	}
}

void timeline_fill(struct timeline_bucket *buckets, size_t count, uint64_t span_ns,
		   const struct selection *selection, bool of_base)
{
	struct moments_cursor cursor = {0};
	struct heap_moments history;

	for (size_t i = 0; i < count; i++)
		buckets[i] = (struct timeline_bucket){.end_ns = scaled(span_ns, i + 1, count)};
	while (next_history(selection, of_base, &cursor, &history))
		add_history(buckets, count, &history);
}
