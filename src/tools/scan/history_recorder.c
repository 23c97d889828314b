#include "scan/history_recorder.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/syscall.h"
#include "scan/chunk_walk.h"
#include "util/xalloc.h"

#define FIRST_SPACING_NS ((uint64_t)20000000)
#define SHORTEST_REST_NS ((uint64_t)5000000)
/* Polls between two moments find the troughs of a sawtooth. */
#define POLLS_PER_MOMENT 16
/* Polling takes at most one part in this many of a processor. */
#define REST_PER_WORK 200
#define FIRST_CAPACITY 16
#define CROWDED_MOMENTS 3
#define EARLY_SPACING_NS ((uint64_t)1000000000)

void history_recorder_init(struct history_recorder *recorder, const struct profile_file *file)
{
	const uint64_t now = sys_clock_ns(CLOCK_MONOTONIC);

	*recorder = (struct history_recorder){
		.file = file,
		.spacing_ns = FIRST_SPACING_NS,
		.moment_ns = now,
		.poll_ns = now,
		.cpu_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID),
	};
}

void history_recorder_deinit(struct history_recorder *recorder)
{
	for (size_t i = 0; i < recorder->count; i++)
		live_stacks_deinit(&recorder->moments[i].live);
	live_stacks_deinit(&recorder->latest);
}

static size_t slot_bytes(size_t capacity)
{
	return sizeof(struct profile_history_slot) + capacity * sizeof(struct profile_live);
}

static void fill_slot(struct profile_history_slot *slot, const struct recorded_moment *moment)
{
	struct profile_live *rows = (struct profile_live *)(slot + 1);

	*slot = (struct profile_history_slot){moment->ns, (uint32_t)moment->live.count, 0};
	for (size_t i = 0; i < moment->live.count; i++)
		rows[i] = moment->live.stacks[i].live;
}

/* A reader takes a slot only if its time is the same before and after it has copied the rows. */
static bool write_slot(const struct history_recorder *recorder,
		       const struct recorded_moment *moment)
{
	static const uint64_t no_time = 0;
	const off_t at = (off_t)(recorder->offset + moment->slot * slot_bytes(recorder->capacity));
	const size_t size = slot_bytes(moment->live.count);
	AUTO(memory_release) struct profile_history_slot *slot = memory_new(1, size);
	const int fd = recorder->file->fd;

	fill_slot(slot, moment);
	slot->ns = 0;
	return pwrite(fd, &no_time, sizeof(no_time), at) > 0 &&
	       pwrite(fd, slot, size, at) == (ssize_t)size &&
	       pwrite(fd, &moment->ns, sizeof(moment->ns), at) > 0;
}

/* The rows that --max-size leaves room for: the counts themselves come first. */
static size_t largest_capacity(const struct history_recorder *recorder,
			       const struct profile_header *header)
{
	const uint64_t room = (header->limit - MIN_OF(header->cursor, header->limit)) / 16;
	size_t capacity = PROFILE_HISTORY_ROWS;

	while (capacity > recorder->capacity && PROFILE_HISTORY_SLOTS * slot_bytes(capacity) > room)
		capacity /= 4;
	return capacity;
}

/* Appends a chunk with larger slots, and the moments so far in it. */
static bool grow(struct history_recorder *recorder, size_t rows)
{
	AUTO(chunk_walk_deinit) struct chunk_walk walk;
	size_t capacity = FIRST_CAPACITY;
	struct error ignored;

	while (capacity < rows)
		capacity *= 4;
	const size_t size = PROFILE_HISTORY_SLOTS * slot_bytes(capacity);
	AUTO(memory_release) char *slots = memory_new(1, size);

	for (size_t i = 0; i < recorder->count; i++)
		fill_slot((void *)(slots + recorder->moments[i].slot * slot_bytes(capacity)),
			  &recorder->moments[i]);
	if (!profile_file_append(recorder->file, PROFILE_CHUNK_HISTORY, slots, size, &ignored))
		return false;
	chunk_walk_init(&walk, recorder->file->fd);
	while (chunk_walk_next(&walk, PROFILE_CHUNK_HISTORY)) {
		recorder->offset = walk.offset + PROFILE_CHUNK_HEAD;
		recorder->capacity = (walk.head.used / PROFILE_HISTORY_SLOTS - slot_bytes(0)) /
				     sizeof(struct profile_live);
	}
	return recorder->capacity == capacity;
}

/* The slots that this frees keep their moments until they are used again. */
static void thin_out(struct history_recorder *recorder)
{
	struct recorded_moment *moments = recorder->moments;

	recorder->count /= 2;
	for (size_t i = 0; i < recorder->count; i++) {
		live_stacks_keep_lowest(&moments[2 * i + 1].live, &moments[2 * i].live);
		live_stacks_deinit(&moments[2 * i].live);
		moments[i] = moments[2 * i + 1];
		(void)write_slot(recorder, &moments[i]);
	}
	recorder->spacing_ns = (moments[recorder->count - 1].ns - moments[0].ns) / recorder->count;
}

static size_t free_slot(const struct history_recorder *recorder)
{
	uint64_t used = 0;

	for (size_t i = 0; i < recorder->count; i++)
		used |= (uint64_t)1 << recorder->moments[i].slot;
	return (size_t)__builtin_ctzll(~used);
}

/* This costs more than a poll, so it gets rarer as the run goes on. */
static void measure_own_pages(struct history_recorder *recorder,
			      const struct profile_header *header, uint64_t now)
{
	if (now < recorder->own_due_ns)
		return;
	const uint64_t before = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	recorder->own_count = own_pages_measure(recorder->file->fd, recorder->own_rows);

	const uint64_t cost_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before;

	recorder->cpu_ns += cost_ns;
	recorder->own_due_ns = now + MAX_OF(cost_ns * REST_PER_WORK, (now - header->start_ns) / 8);
}

/*
 * Early moments have few polls, and may catch the blocks of one request in flight. Larger slots
 * wait until several moments in a row have needed them, so that a profile's size is not left to
 * chance.
 */
static bool is_passing_crowd(struct history_recorder *recorder, size_t rows)
{
	const bool is_crowded = rows > MAX_OF(recorder->capacity, FIRST_CAPACITY);

	recorder->crowded_moments = is_crowded ? recorder->crowded_moments + 1 : 0;
	return is_crowded && recorder->spacing_ns < EARLY_SPACING_NS &&
	       recorder->crowded_moments < CROWDED_MOMENTS;
}

static void add_moment(struct history_recorder *recorder, const struct profile_header *header,
		       struct live_stacks live, uint64_t now)
{
	const size_t most = largest_capacity(recorder, header);

	if (most > FIRST_CAPACITY)
		live_stacks_limit(&live, recorder->file->fd, most - OWN_PAGES_PROCESSES);
	if (live.count > 0)
		measure_own_pages(recorder, header, now);
	for (size_t i = 0; i < recorder->own_count; i++)
		APPEND(live.stacks, live.count) =
			(struct live_stack){.live = recorder->own_rows[i]};
	/* An empty moment matters only after one that was not. */
	if (most < FIRST_CAPACITY || live.count > most ||
	    (live.count == 0 && recorder->count == 0) || is_passing_crowd(recorder, live.count) ||
	    (live.count > recorder->capacity && !grow(recorder, live.count))) {
		live_stacks_deinit(&live);
		return;
	}
	if (recorder->count == PROFILE_HISTORY_SLOTS)
		thin_out(recorder);
	recorder->moments[recorder->count] =
		(struct recorded_moment){now, free_slot(recorder), live};
	(void)write_slot(recorder, &recorder->moments[recorder->count++]);
}

static uint64_t rest_ns(const struct history_recorder *recorder,
			const struct profile_header *header)
{
	/* The file may have grown much since the last poll. Reading it takes about this long. */
	const uint64_t work_ns = MAX_OF(recorder->cost_ns, header->cursor / 4);
	const uint64_t rest =
		MAX_OF(MAX_OF(recorder->spacing_ns / POLLS_PER_MOMENT, SHORTEST_REST_NS),
		       work_ns * REST_PER_WORK);

	/* Uneven, so that no rhythm of the program's can hide between the polls. */
	return rest + hash64_pair(recorder->poll_ns, 0) % (rest / 2);
}

uint64_t history_recorder_poll(struct history_recorder *recorder)
{
	AUTO(chunk_walk_deinit) struct chunk_walk walk;
	const uint64_t now = sys_clock_ns(CLOCK_MONOTONIC);
	struct live_stacks live;

	chunk_walk_init(&walk, recorder->file->fd);
	const uint64_t due = recorder->poll_ns + rest_ns(recorder, &walk.header);

	if (now < due)
		return due - now;
	live_stacks_read(&live, recorder->file->fd, 0);
	if (recorder->poll_ns != recorder->moment_ns)
		live_stacks_keep_lowest(&live, &recorder->latest);
	live_stacks_deinit(&recorder->latest);
	if (now - recorder->moment_ns >= recorder->spacing_ns) {
		add_moment(recorder, &walk.header, live, now);
		recorder->moment_ns = now;
	} else {
		recorder->latest = live;
	}
	const uint64_t cpu_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	recorder->poll_ns = now;
	recorder->cost_ns = cpu_ns - recorder->cpu_ns;
	recorder->cpu_ns = cpu_ns;
	return rest_ns(recorder, &walk.header);
}
