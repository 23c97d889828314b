#include "hit/periodic.h"

#include "heap/heap.h"
#include "os/syscall.h"
#include "thread/thread_registry.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define MICROSECOND ((uint64_t)1000)
#define MILLISECOND ((uint64_t)1000000)
#define PERIODIC_SPACING (200 * MICROSECOND)
#define LONGEST_PERIOD 2048
#define NAME_SPACING (50 * MILLISECOND)
/* A merged thread that lives this long gets figures of its own. */
#define LONG_LIFE (1000 * MILLISECOND)
#define FIRST_MOMENT_SPACING MILLISECOND

static uint64_t resident_bytes(void)
{
	char text[128];
	const char *at = text;
	uint64_t pages = 0;

	if (!sys_read_text("/proc/self/statm", text, sizeof(text)))
		return 0;
	while (*at != '\0' && *at++ != ' ')
		continue;
	for (; *at >= '0' && *at <= '9'; at++)
		pages = pages * 10 + (uint64_t)(*at - '0');
	return pages * PAGE_BYTES;
}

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
 * The last moment follows the present until it is far enough from the one before. So a burst of
 * allocations before a long silence is not put down to the silence.
 */
static void update_timeline(struct heap *heap, uint64_t now, bool is_flush)
{
	struct profile_heap *record = heap->record;
	const uint64_t spacing = MAX_OF(heap->moment_ns, FIRST_MOMENT_SPACING);
	const struct heap_total total = heap_total(heap);
	const uint64_t live = (uint64_t)MAX_OF(total.live, 0);
	const bool opens_moment = record->moment_count < 2 || now - heap->opened_ns >= spacing;

	if (opens_moment && record->moment_count >= PROFILE_MOMENTS)
		thin_out(heap);

	const size_t count = (size_t)MIN_OF(record->moment_count + opens_moment, PROFILE_MOMENTS);
	struct profile_moment *moment = &record->moments[count - 1];
	const uint64_t highest = MAX_OF(live, (uint64_t)heap->highest_lately);

	*moment = (struct profile_moment){
		.ns = now,
		.live = live,
		.highest_live = opens_moment ? highest : MAX_OF(highest, moment->highest_live),
		.count = total.count,
		.bytes = total.bytes,
		.rss = opens_moment || is_flush ? resident_bytes() : moment->rss,
	};
	heap->highest_lately = 0;
	if (opens_moment)
		heap->opened_ns = now;
	STORE_RELEASE(record->moment_count, count);
}

static void update_timelines(struct process_state *process, const void *locker, uint64_t now,
			     bool is_flush)
{
	/* A moment sums over all threads, so the more there are, the less often. */
	const uint64_t least_gap = (thread_registry_count() - 1) * 100 * MICROSECOND;

	for (size_t i = 0; i < HEAP_LIMIT; i++) {
		struct heap *heap = LOAD_ACQUIRE(process->heaps[i]);

		if (heap == NULL ||
		    (!is_flush && now < LOAD_ACQUIRE(heap->timeline_ns) + least_gap) ||
		    !heap_try_lock(&heap->timeline_lock, locker))
			continue;
		heap->timeline_ns = MAX_OF(now, heap->timeline_ns);
		update_timeline(heap, heap->timeline_ns, is_flush);
		STORE_RELEASE(heap->timeline_lock, NULL);
	}
}

COLD void periodic_run(struct thread_state *thread)
{
	const uint64_t now = record_now_ns();
	const uint64_t elapsed = now - thread->periodic_ns;

	if (elapsed < PERIODIC_SPACING)
		thread->ticker_period = MIN_OF(thread->ticker_period * 2 + 1, LONGEST_PERIOD);
	else if (elapsed > 8 * PERIODIC_SPACING)
		thread->ticker_period = 0;
	thread->ticker = thread->ticker_period;
	thread->periodic_ns = now;
	if (thread->is_merged && now - thread->start_ns > LONG_LIFE)
		(void)thread_start_record(thread);
	if (now - thread->named_ns > NAME_SPACING) {
		thread->named_ns = now;
		thread_read_name(thread);
	}
	update_timelines(thread->process, thread, now, false);
}

void hit_flush(void)
{
	struct process_state *process =
		LOAD_ACQUIRE(session.is_on) ? LOAD_ACQUIRE(session.page->process) : NULL;

	if (process == NULL)
		return;
	thread_refresh_name();
	update_timelines(process, &this_thread, record_now_ns(), true);
}
