#include "heap/timeline.h"

#include "heap/heap.h"
#include "thread/thread_registry.h"
#include "writer/resident_size.h"

#include "base/hit_path.h"

#define FIRST_MOMENT_SPACING_NS 1000000U
#define RSS_SPACING_NS 25000000U
#define GAP_PER_THREAD_NS 100000U

/* Keeps every second moment, so that a timeline of any length fits. */
static void thin_out(struct heap *heap)
{
	struct profile_moment *moments = heap->record->moments;

	STORE_RELEASE(heap->record->moment_count, 0);
	for (size_t i = 0; i < PROFILE_MOMENTS / 2; i++) {
		const uint64_t highest =
			MAX_OF(moments[2 * i].highest_live, moments[2 * i + 1].highest_live);

		moments[i] = moments[2 * i + 1];
		moments[i].highest_live = highest;
	}
	STORE_RELEASE(heap->record->moment_count, PROFILE_MOMENTS / 2);
	heap->moment_ns =
		(moments[PROFILE_MOMENTS / 2 - 1].ns - moments[0].ns) / PROFILE_MOMENTS * 2;
}

/*
 * Reading /proc for each moment would slow a short, busy run by 1 or 2%. It is still read after a
 * large free, which may have given pages back.
 */
static uint64_t rss_at(struct heap *heap, uint64_t now, uint64_t live, bool is_busy)
{
	struct rss_reading *last = &heap->rss;
	const bool may_skip = is_busy && last->bytes != 0 && now - last->ns < RSS_SPACING_NS &&
			      live + last->bytes / 4 >= last->live;
	const uint64_t bytes = may_skip ? resident_size_if_highest() : resident_size();

	if (!may_skip || bytes != 0)
		*last = (struct rss_reading){now, bytes, live};
	return last->bytes;
}

/*
 * The last moment is overwritten until it is far enough from the one before. It so keeps the time
 * of the last hit, and a burst of allocations is not spread over the idle time after it.
 */
static void update_moment(struct heap *heap, uint64_t now, bool is_flush)
{
	struct profile_heap *record = heap->record;
	const uint64_t spacing = MAX_OF(heap->moment_ns, FIRST_MOMENT_SPACING_NS);
	const struct heap_total total = heap_total(heap);
	const uint64_t live = heap->carried.live + (uint64_t)MAX_OF(total.live, 0);
	const bool is_busy = !is_flush && now - heap->timeline_ns < FIRST_MOMENT_SPACING_NS;
	const bool opens_moment = record->moment_count < 2 || now - heap->opened_ns >= spacing;

	if (opens_moment && record->moment_count >= PROFILE_MOMENTS)
		thin_out(heap);

	const size_t count = (size_t)MIN_OF(record->moment_count + opens_moment, PROFILE_MOMENTS);
	struct profile_moment *moment = &record->moments[count - 1];
	const uint64_t highest = MAX_OF(live, heap->carried.live + (uint64_t)heap->highest_lately);

	*moment = (struct profile_moment){
		.ns = now,
		.live = live,
		.highest_live = opens_moment ? highest : MAX_OF(highest, moment->highest_live),
		.count = heap->carried.count + total.count,
		.bytes = heap->carried.bytes + total.bytes,
		.rss = opens_moment || is_flush ? rss_at(heap, now, live, is_busy) : moment->rss,
	};
	heap->highest_lately = 0;
	heap->timeline_ns = now;
	if (opens_moment)
		heap->opened_ns = now;
	STORE_RELEASE(record->moment_count, count);
}

void timeline_update(struct process_state *process, const void *locker, uint64_t now, bool is_flush)
{
	/* A moment sums over all threads, so the more there are, the less often. */
	const uint64_t least_gap = (uint64_t)(thread_registry_count() - 1) * GAP_PER_THREAD_NS;

	for (size_t i = 0; i < HEAP_LIMIT; i++) {
		struct heap *heap = LOAD_ACQUIRE(process->heaps[i]);

		if (heap == NULL ||
		    (!is_flush && now < LOAD_ACQUIRE(heap->timeline_ns) + least_gap) ||
		    !heap_try_lock(&heap->timeline_lock, locker))
			continue;
		update_moment(heap, MAX_OF(now, heap->timeline_ns), is_flush);
		STORE_RELEASE(heap->timeline_lock, NULL);
	}
}
