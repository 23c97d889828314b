/* Reads the chunks of memory_format.h. */
#include "reader/memory_records.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "reader/profile_index.h"
#include "util/xalloc.h"

static bool has_sound_holders(const struct snapshot *snapshot)
{
	for (uint32_t i = 0; i < snapshot->head.holder_count; i++) {
		const struct profile_holder *holder = &snapshot->holders[i];

		if ((holder->parent != PROFILE_NO_HOLDER && holder->parent >= i) ||
		    holder->name >= snapshot->head.text_size)
			return false;
	}
	for (uint32_t i = 0; i < snapshot->head.held_count; i++)
		if (snapshot->held[i].holder >= snapshot->head.holder_count)
			return false;
	return true;
}

static bool parse_snapshot(struct profile *profile, struct snapshot *snapshot, struct cursor bytes)
{
	const struct profile_snapshot *head = cursor_take(&bytes, sizeof(*head));

	if (head == NULL)
		return false;
	snapshot->head = *head;
	snapshot->process = record_index(profile->index, PROFILE_RECORD_PROCESS, head->process);
	snapshot->scanned = cursor_take(&bytes, head->scanned_count * sizeof(*snapshot->scanned));
	snapshot->holders = cursor_take(&bytes, head->holder_count * sizeof(*snapshot->holders));
	snapshot->held = cursor_take(&bytes, head->held_count * sizeof(*snapshot->held));
	snapshot->live = cursor_take(&bytes, head->live_count * sizeof(*snapshot->live));

	struct cursor texts = cursor_split(&bytes, head->text_size);

	snapshot->raw_texts = (const char *)texts.at;
	snapshot->label = string_clean(&profile->texts, cursor_text(&texts));
	snapshot->failure = string_clean(&profile->texts, cursor_text(&texts));
	if (snapshot->failure[0] == '\0')
		snapshot->failure = NULL;
	return !texts.failed && snapshot->raw_texts[head->text_size - 1] == '\0' &&
	       (snapshot->process != NO_INDEX || snapshot->failure != NULL) &&
	       has_sound_holders(snapshot);
}

static void read_snapshot(struct profile *profile, const struct chunk *chunk)
{
	struct memory_records *records = profile->memory;
	struct snapshot snapshot = {.copy = memory_new(chunk->size, 1)};

	chunk_read(profile->index, chunk, 0, snapshot.copy, chunk->size);
	if (parse_snapshot(profile, &snapshot, cursor_over(snapshot.copy, chunk->size))) {
		APPEND(records->snapshots, records->snapshot_count) = snapshot;
	} else {
		profile->index->damaged++;
		free(snapshot.copy);
	}
}

/* A copy of the items of all the history's chunks. */
static uint8_t *copy_history(const struct profile_index *index, size_t *size)
{
	uint8_t *bytes = NULL;

	for (size_t i = 0; i < index->memory.count; i++) {
		const struct chunk *chunk = &index->memory.chunks[i];

		if (chunk->type != PROFILE_CHUNK_HISTORY)
			continue;
		bytes = memory_resize(bytes, *size + chunk->size, 1);
		chunk_read(index, chunk, 0, bytes + *size, chunk->size);
		*size += chunk->size;
	}
	return bytes;
}

static bool unpack(ZSTD_DCtx *context, ZSTD_inBuffer *in, void *to, size_t size)
{
	ZSTD_outBuffer out = {to, size, 0};

	return size == 0 ||
	       (!ZSTD_isError(ZSTD_decompressStream(context, &out, in)) && out.pos == size);
}

/* A file that is cut short, or a launcher that is still writing, leaves the earlier moments. */
static void read_moments(struct memory_records *records, ZSTD_inBuffer in)
{
	ZSTD_DCtx *context = memory_checked(ZSTD_createDCtx());
	struct profile_history_moment head;

	for (uint64_t last_ns = 0; records->history_count < PROFILE_HISTORY_MOMENTS &&
				   unpack(context, &in, &head, sizeof(head)) &&
				   head.count <= PROFILE_HISTORY_ROWS && head.ns > last_ns;
	     last_ns = head.ns) {
		struct profile_live *rows = NEW_ARRAY(struct profile_live, head.count);

		if (!unpack(context, &in, rows, head.count * sizeof(*rows))) {
			free(rows);
			break;
		}
		APPEND(records->history, records->history_count) =
			(struct history_moment){head.ns, rows, head.count};
	}
	ZSTD_freeDCtx(context);
}

/* `first` is the history's first chunk. False if the launcher overwrote the history meanwhile. */
static bool read_history(struct profile *profile, const struct chunk *first)
{
	const struct profile_history_head *head =
		(const void *)(profile->index->bytes + first->offset);
	const uint32_t restarts = LOAD_ACQUIRE(head->restarts);
	const size_t written = LOAD_ACQUIRE(head->size);
	size_t size = 0;
	AUTO(memory_release) uint8_t *bytes = copy_history(profile->index, &size);

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (LOAD_ACQUIRE(head->restarts) != restarts)
		return false;
	read_moments(profile->memory, (ZSTD_inBuffer){bytes + sizeof(*head),
						      MIN_OF(written, size - sizeof(*head)), 0});
	return true;
}

static void read_lifetimes(struct profile *profile, const struct chunk *chunk)
{
	struct memory_records *records = profile->memory;

	for (size_t i = 0; i < chunk->item_count; i++) {
		struct profile_lifetimes item;

		chunk_read(profile->index, chunk, i, &item, sizeof(item));
		if (item.bucket < PROFILE_LIFETIME_BUCKETS)
			APPEND(records->lifetimes, records->lifetime_count) = item;
		else
			profile->index->damaged++;
	}
}

void memory_records_read(struct profile *profile)
{
	const struct chunk_list *list = &profile->index->memory;
	const struct chunk *history = NULL;

	profile->memory = NEW_ARRAY(struct memory_records, 1);
	for (size_t i = 0; i < list->count; i++) {
		if (list->chunks[i].type == PROFILE_CHUNK_SNAPSHOT)
			read_snapshot(profile, &list->chunks[i]);
		else if (list->chunks[i].type == PROFILE_CHUNK_LIFETIMES)
			read_lifetimes(profile, &list->chunks[i]);
		else if (history == NULL)
			history = &list->chunks[i];
	}
	/* The launcher restarts it only when the run's length has doubled. */
	if (history != NULL && history->size >= sizeof(struct profile_history_head) &&
	    !read_history(profile, history))
		(void)read_history(profile, history);
}

void memory_records_free(struct memory_records *records)
{
	if (records == NULL)
		return;
	for (size_t i = 0; i < records->snapshot_count; i++)
		free(records->snapshots[i].copy);
	for (size_t i = 0; i < records->history_count; i++)
		free(records->history[i].rows);
	free(records->snapshots);
	free(records->history);
	free(records->lifetimes);
	free(records->is_measured);
	free((void *)records->moment.snapshots);
	free(records->moment.is_left_out);
	free(records->moment.figures);
	free(records->moment.rests);
	map_deinit(&records->moment.by_counters);
	free(records);
}

bool profile_counters_origin(const struct profile *profile, profile_ref counters,
			     struct counters_origin *origin)
{
	const struct profile_index *index = profile->index;
	uint32_t item = 0;
	const struct chunk *chunk = chunk_of(index, &index->counters, counters, &item);
	struct profile_calls calls;

	if (chunk == NULL || chunk->type != PROFILE_CHUNK_ALLOCATIONS)
		return false;
	const uint32_t thread = record_index(index, PROFILE_RECORD_THREAD, chunk->thread);

	chunk_read(index, chunk, item, &calls, sizeof(calls));
	*origin = (struct counters_origin){
		node_index(index, calls.node),
		record_index(index, PROFILE_RECORD_PROBE, calls.probe),
		thread != NO_INDEX ? profile->threads[thread].process : NO_INDEX,
	};
	return origin->node != NO_INDEX && origin->probe != NO_INDEX;
}

/* ---- The figures of the chosen moment ---- */

static const struct counters_at_moment *figures_of(const struct profile *profile,
						   profile_ref counters)
{
	const struct chosen_moment *moment = &profile->memory->moment;
	const uint32_t known = map_get(&moment->by_counters, counters, 0);

	return known != MAP_ABSENT ? &moment->figures[known] : NULL;
}

const struct profile_scanned *profile_scanned(const struct profile *profile, profile_ref counters)
{
	const struct counters_at_moment *figures = figures_of(profile, counters);

	return figures != NULL ? &figures->classes : NULL;
}

static void fill_classes(const struct profile_scanned *scanned, int64_t *values)
{
	values[METRIC_LOST] =
		(int64_t)(scanned->bytes[LEAK_DEFINITE] + scanned->bytes[LEAK_INDIRECT]);
	values[METRIC_POSSIBLY_LOST] = (int64_t)scanned->bytes[LEAK_POSSIBLE];
	values[METRIC_REACHABLE] = (int64_t)scanned->bytes[LEAK_REACHABLE];
	values[METRIC_RETAINED] = value_add(values[METRIC_POSSIBLY_LOST], values[METRIC_REACHABLE]);
}

/* The bytes that may be lost although the snapshot does not say so. */
static int64_t unscanned_bytes(const struct profile *profile, uint32_t process,
			       const int64_t *values)
{
	const struct snapshot *snapshot = profile->memory->moment.snapshots[process];
	const unsigned unsure = PROFILE_SNAPSHOT_UNSEEN_FREES | PROFILE_SNAPSHOT_UNREADABLE;

	if (snapshot != NULL)
		return snapshot->head.flags & unsure ? values[METRIC_POSSIBLY_LOST] : 0;
	/* An exec gives all memory back. */
	return profile->processes[process].state != PROFILE_PROCESS_EXECED ? values[METRIC_LIVE]
									   : 0;
}

void moment_fill_entry(const struct profile *profile, struct entry *entry)
{
	const struct chosen_moment *moment = &profile->memory->moment;

	if (!moment->is_asked && moment->snapshot_count == 0)
		return;
	const struct counters_at_moment *figures = figures_of(profile, entry->counters);
	const uint32_t process =
		entry->thread != NO_INDEX ? profile->threads[entry->thread].process : NO_INDEX;
	const bool is_left_out =
		moment->is_left_out != NULL && process != NO_INDEX && moment->is_left_out[process];

	if (moment->kind != MOMENT_END || is_left_out) {
		entry->values[METRIC_LIVE] = figures != NULL && !is_left_out ? figures->live : 0;
		entry->values[METRIC_LIVE_COUNT] =
			figures != NULL && !is_left_out ? figures->live_count : 0;
	}
	if (figures != NULL && !is_left_out)
		fill_classes(&figures->classes, entry->values);
	if (process != NO_INDEX)
		entry->unscanned = unscanned_bytes(profile, process, entry->values);
}

bool moment_rest_entry(const struct profile *profile, size_t number, struct entry *entry)
{
	const struct chosen_moment *moment = &profile->memory->moment;
	struct counters_origin origin;

	if (number >= moment->rest_count ||
	    !profile_counters_origin(profile, moment->rests[number].counters, &origin))
		return false;
	const bool is_sampled = profile->probes[origin.probe].flags & PROFILE_PROBE_SAMPLED;

	*entry = (struct entry){
		.node = TOP_REST, .probe = origin.probe, .thread = NO_INDEX, .key = NO_INDEX};
	entry->values[METRIC_LIVE] = moment->rests[number].bytes;
	entry->values[METRIC_LIVE_COUNT] =
		moment->rests[number].count / (is_sampled ? PROFILE_WEIGHT_ONE : 1);
	return true;
}
