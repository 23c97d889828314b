#include "scan/history_recorder.h"

#include "os/syscall.h"
#include "scan/chunk_walk.h"
#include "util/xalloc.h"

#define FIRST_SPACING_NS ((uint64_t)20000000)
#define SHORTEST_REST_NS ((uint64_t)5000000)
/* Polls between two moments find the troughs of a sawtooth. */
#define POLLS_PER_MOMENT 16
/* Polling takes at most one part in this many of a processor. */
#define REST_PER_WORK 200
/* Our own pages change slowly, so counting them takes less. */
#define REST_PER_COUNTING 600
#define REST_BEFORE_START_NS ((uint64_t)250000000)
#define FEWEST_ROWS 16

void history_recorder_init(struct history_recorder *recorder, const struct profile_file *file)
{
	const uint64_t now = sys_clock_ns(CLOCK_MONOTONIC);

	*recorder = (struct history_recorder){
		.file = file,
		.stream.file = file,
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
	history_stream_deinit(&recorder->stream);
	map_deinit(&recorder->stack_hashes);
}

/* The rows that --max-size leaves room for: the counts themselves come first. */
static size_t most_rows(const struct profile_header *header)
{
	const uint64_t room = (header->limit - MIN_OF(header->cursor, header->limit)) / 16;

	return MIN_OF(room / PROFILE_HISTORY_MOMENTS / sizeof(struct profile_live),
		      PROFILE_HISTORY_ROWS);
}

static void write_new_moments(struct history_recorder *recorder)
{
	if (recorder->written == 0)
		history_stream_restart(&recorder->stream);
	for (; recorder->written < recorder->count; recorder->written++) {
		const struct recorded_moment *moment = &recorder->moments[recorder->written];

		if (!history_stream_add(&recorder->stream, moment->ns, &moment->live)) {
			recorder->written = 0;
			return;
		}
	}
}

static void thin_out(struct history_recorder *recorder)
{
	struct recorded_moment *moments = recorder->moments;

	recorder->count /= 2;
	recorder->written = 0;
	for (size_t i = 0; i < recorder->count; i++) {
		live_stacks_keep_lowest(&moments[2 * i + 1].live, &moments[2 * i].live);
		live_stacks_deinit(&moments[2 * i].live);
		moments[i] = moments[2 * i + 1];
	}
	recorder->spacing_ns = (moments[recorder->count - 1].ns - moments[0].ns) / recorder->count;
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
	recorder->own_due_ns =
		now + MAX_OF(cost_ns * REST_PER_COUNTING, (now - header->start_ns) / 4);
}

static void add_moment(struct history_recorder *recorder, const struct profile_header *header,
		       struct live_stacks live, uint64_t now)
{
	const size_t most = most_rows(header);

	if (most > FEWEST_ROWS + OWN_PAGES_PROCESSES)
		live_stacks_limit(&live, &recorder->stack_hashes, recorder->file->fd,
				  most - OWN_PAGES_PROCESSES);
	if (live.count > 0)
		measure_own_pages(recorder, header, now);
	for (size_t i = 0; i < recorder->own_count; i++)
		APPEND(live.stacks, live.count) =
			(struct live_stack){.live = recorder->own_rows[i]};
	/* An empty moment matters only after one that was not. */
	if (most < FEWEST_ROWS || live.count > most || (live.count == 0 && recorder->count == 0)) {
		live_stacks_deinit(&live);
		return;
	}
	if (recorder->count == PROFILE_HISTORY_MOMENTS)
		thin_out(recorder);
	recorder->moments[recorder->count++] = (struct recorded_moment){now, live};
	write_new_moments(recorder);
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

	if (walk.header.flags & PROFILE_NEVER_ON)
		return REST_BEFORE_START_NS;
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
