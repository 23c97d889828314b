#include "reader/moment_choice.h"

#include <string.h>

#include "base/span.h"
#include "config/heap_names.h"
#include "format/gap_format.h"
#include "reader/own_rss.h"
#include "util/xalloc.h"

#define LABELS_LISTED 8
#define PROCESSES_NOTED 4
/* A time this little beyond the end means the end. */
#define END_SLACK_NS 250000000

static struct counters_at_moment *figures_for(struct chosen_moment *moment, profile_ref counters)
{
	const uint32_t fresh = (uint32_t)moment->figure_count;
	const uint32_t index = map_intern(&moment->by_counters, counters, 0, fresh);

	if (index >= fresh)
		APPEND(moment->figures, moment->figure_count) = (struct counters_at_moment){0};
	return &moment->figures[index];
}

static void take_live(struct profile *profile, const struct profile_live *rows, size_t count)
{
	struct chosen_moment *moment = &profile->memory->moment;
	struct counters_origin origin;

	for (const struct profile_live *row = rows; row != NULL && row < rows + count; row++) {
		if (!profile_counters_origin(profile, row->counters, &origin))
			continue;
		if (row->flags & PROFILE_LIVE_REST) {
			APPEND(moment->rests, moment->rest_count) = *row;
			continue;
		}
		struct counters_at_moment *figures = figures_for(moment, row->counters);

		figures->live = value_add(figures->live, row->bytes);
		figures->live_count = value_add(figures->live_count, row->count);
	}
}

static void add_classes(struct profile_scanned *sum, const struct profile_scanned *row)
{
	for (enum leak_class class = 0; class < LEAK_CLASSES; class ++) {
		sum->bytes[class] += row->bytes[class];
		sum->blocks[class] += row->blocks[class];
	}
}

/* A forked child's snapshot has its ancestors' blocks too, which are in their own figures. */
static void take_snapshot(struct profile *profile, struct snapshot *snapshot)
{
	struct chosen_moment *moment = &profile->memory->moment;
	struct counters_origin origin;

	snapshot->is_chosen = true;
	moment->snapshot_count += snapshot == moment->snapshots[snapshot->process];
	for (size_t i = 0; i < snapshot->head.scanned_count; i++)
		if (profile_counters_origin(profile, snapshot->scanned[i].counters, &origin) &&
		    origin.process == snapshot->process)
			add_classes(&figures_for(moment, snapshot->scanned[i].counters)->classes,
				    &snapshot->scanned[i]);
	if (moment->kind == MOMENT_SNAPSHOT)
		take_live(profile, snapshot->live, snapshot->head.live_count);
}

/* Each process's last snapshot: of all, of that label, or of that one request. */
static void take_snapshots(struct profile *profile, const char *label, const struct snapshot *peer)
{
	struct memory_records *records = profile->memory;

	for (size_t i = 0; i < records->snapshot_count; i++) {
		const struct snapshot *snapshot = &records->snapshots[i];

		if (snapshot->failure == NULL &&
		    (label == NULL || strcmp(label, snapshot->label) == 0) &&
		    (peer == NULL || peer->head.asked_ns == snapshot->head.asked_ns))
			records->moment.snapshots[snapshot->process] = snapshot;
	}
	for (size_t i = 0; i < records->snapshot_count; i++) {
		struct snapshot *snapshot = &records->snapshots[i];
		/* Merged processes share a record and counters, and each had a snapshot of its end.
		 */
		const bool ends_a_run = records->moment.kind == MOMENT_END &&
					snapshot->head.cause == PROFILE_SNAPSHOT_EXIT;

		if (snapshot->failure == NULL &&
		    (ends_a_run || snapshot == records->moment.snapshots[snapshot->process]))
			take_snapshot(profile, snapshot);
	}
}

static void choose_snapshot(struct profile *profile, const struct snapshot *snapshot, bool by_label)
{
	struct chosen_moment *moment = &profile->memory->moment;

	moment->kind = MOMENT_SNAPSHOT;
	moment->ns = snapshot->head.ns;
	moment->label = snapshot->label;
	take_snapshots(profile, by_label ? snapshot->label : NULL, by_label ? NULL : snapshot);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

static void choose_time(struct profile *profile, uint64_t ns, bool needs_snapshot)
{
	struct memory_records *records = profile->memory;
	const struct history_moment start = {.ns = profile->header.start_ns};
	const struct history_moment *polled = NULL;
	const struct snapshot *snapshot = NULL;
	uint64_t least = distance(ns, start.ns + profile->duration_ns);

	if (needs_snapshot && records->snapshot_count > 0 &&
	    records->snapshots[records->snapshot_count - 1].head.cause == PROFILE_SNAPSHOT_ASKED)
		least = UINT64_MAX;
	for (size_t i = 0; !needs_snapshot && i <= records->history_count; i++) {
		const struct history_moment *moment = i > 0 ? &records->history[i - 1] : &start;

		if (distance(ns, moment->ns) < least) {
			least = distance(ns, moment->ns);
			polled = moment;
		}
	}
	for (size_t i = 0; i < records->snapshot_count; i++) {
		const struct snapshot *other = &records->snapshots[i];

		if (other->failure == NULL && other->head.cause == PROFILE_SNAPSHOT_ASKED &&
		    distance(ns, other->head.ns) <= least) {
			least = distance(ns, other->head.ns);
			snapshot = other;
		}
	}
	if (snapshot != NULL) {
		choose_snapshot(profile, snapshot, false);
	} else if (polled != NULL) {
		records->moment.kind = MOMENT_POLLED;
		records->moment.ns = polled->ns;
		take_live(profile, polled->rows, polled->count);
	}
}

static bool fail_for_label(struct profile *profile, const struct moment_request *request,
			   struct error *err)
{
	const struct memory_records *records = profile->memory;
	AUTO(map_deinit) struct map seen = {0};
	const char *labels = "";

	for (uint32_t i = 0; i < records->snapshot_count && seen.count < LABELS_LISTED; i++) {
		const struct snapshot *snapshot = &records->snapshots[i];

		if (snapshot->failure != NULL && strcmp(snapshot->label, request->text) == 0)
			return fail(err, "--%s=%s: that snapshot failed: %.800s", request->option,
				    request->text, snapshot->failure);
		if (snapshot->label[0] != '\0' &&
		    map_intern(&seen, (uintptr_t)snapshot->label, 0, i) == i)
			labels = string_format(&profile->texts, "%s%s%s", labels,
					       *labels != '\0' ? ", " : "", snapshot->label);
	}
	return fail(err,
		    "--%s=%.100s: expected a time such as 90s, or a snapshot's label; %s has %s%s",
		    request->option, request->text, profile->path,
		    *labels != '\0' ? "" : "no label", labels);
}

static bool choose_asked(struct profile *profile, const struct moment_request *request,
			 struct error *err)
{
	const struct memory_records *records = profile->memory;
	uint64_t ns = 0;

	for (size_t i = records->snapshot_count; i-- > 0;) {
		if (records->snapshots[i].failure == NULL &&
		    strcmp(records->snapshots[i].label, request->text) == 0) {
			choose_snapshot(profile, &records->snapshots[i], true);
			return true;
		}
	}
	if (!span_to_time(span_of(request->text), &ns))
		return fail_for_label(profile, request, err);
	if (ns > profile->duration_ns + profile->duration_ns / 8 + END_SLACK_NS)
		return fail(err, "--%s=%s: the run %s only %s", request->option, request->text,
			    profile->running ? "has lasted" : "lasted",
			    figure_time((int64_t)profile->duration_ns).text);
	if (!(profile->header.flags & PROFILE_LAUNCHED) && records->history_count == 0 &&
	    records->snapshot_count == 0)
		return fail(err,
			    "--%s=%s: %s has no earlier moments, since only the launcher records "
			    "them; run the program as trapprof PROGRAM, or take snapshots",
			    request->option, request->text, profile->path);
	choose_time(profile, profile->header.start_ns + ns, request->needs_snapshot);
	return true;
}

/* A change is only of the processes that the earlier moment covers, and of those begun since. */
static bool follow_earlier(struct profile *profile, const struct profile *earlier,
			   struct error *err)
{
	struct chosen_moment *moment = &profile->memory->moment;
	const struct chosen_moment *before = &earlier->memory->moment;
	const uint64_t ns = before->kind != MOMENT_END ? before->ns : UINT64_MAX;

	moment->is_left_out = NEW_ARRAY(bool, profile->process_count);
	for (size_t i = 0; i < MIN_OF(profile->process_count, earlier->process_count); i++) {
		const struct process *process = &profile->processes[i];

		if (before->kind == MOMENT_SNAPSHOT)
			moment->is_left_out[i] =
				before->snapshots[i] == NULL && process->start_ns < ns;
		else if (before->kind == MOMENT_POLLED)
			moment->is_left_out[i] =
				process->runs > 1 ||
				(process->state != PROFILE_PROCESS_RUNNING && process->end_ns < ns);
	}
	return moment->kind == MOMENT_END || ns <= moment->ns ||
	       fail(err, "the moment of --since comes after that of --at; swap them");
}

/* Heaps that a runtime reports, and those whose blocks are no memory, have no table to list. */
static bool is_scanned(const struct options *options, const char *heap)
{
	for (size_t i = 0; i < options->heap_count; i++)
		if (strcmp(options->heaps[i].name, heap) == 0)
			return !options->heaps[i].holds_descriptors &&
			       strcmp(heap, MAPPING_HEAP) != 0;
	return false;
}

static void sum_again(struct profile *profile)
{
	static const enum metric changed[] = {METRIC_LIVE_COUNT, METRIC_LIVE,
					      METRIC_LOST,       METRIC_POSSIBLY_LOST,
					      METRIC_REACHABLE,  METRIC_RETAINED};
	struct entry_cursor cursor = {0};
	struct entry entry;

	for (size_t i = 0; i < profile->series_count; i++)
		for (size_t j = 0; j < COUNT_OF(changed); j++)
			profile->series[i].totals[changed[j]] = 0;
	while (profile_next_entry(profile, &cursor, &entry)) {
		const uint32_t series = profile->probes[entry.probe].series;

		for (size_t j = 0; series != NO_INDEX && j < COUNT_OF(changed); j++) {
			int64_t *total = &profile->series[series].totals[changed[j]];

			*total = value_add(*total, entry.values[changed[j]]);
		}
	}
}

static void describe_series(struct profile *profile, bool is_change)
{
	const struct memory_records *records = profile->memory;
	size_t moments = 0;

	while (moments < records->history_count &&
	       (records->moment.kind == MOMENT_END ||
		records->history[moments].ns <= records->moment.ns))
		moments++;
	for (size_t i = 0; i < profile->series_count; i++) {
		struct series *series = &profile->series[i];

		series->is_scannable = is_scanned(&profile->options, series->name);
		series->has_snapshot = records->moment.snapshot_count > 0;
		series->has_history = is_change || moments >= LEAST_MOMENTS;
	}
}

/* ---- Notes ---- */

static void note_doubts(struct profile *profile, unsigned flags)
{
	static const struct {
		unsigned flag;
		const char *text;
	} doubts[] = {
		{PROFILE_SNAPSHOT_NO_SCAN,
		 "the run was recorded without --scan, so stale pointers in "
		 "free memory may hide some leaks"},
		{PROFILE_SNAPSHOT_UNRECORDED,
		 "some blocks were not recorded, as before an attach, during a pause or under "
		 "sampling: the scan cannot tell them from free memory, so it may miss leaks"},
		{PROFILE_SNAPSHOT_RESIZING,
		 "a thread was inside realloc at every try for a snapshot, so "
		 "free memory was searched too: some leaks may be missed"},
		{PROFILE_SNAPSHOT_UNSEEN_FREES,
		 "some frees were not recorded, so the scan calls no "
		 "block lost, only possibly lost"},
		{PROFILE_SNAPSHOT_UNREADABLE,
		 "some memory could not be read, so the scan calls no block "
		 "lost, only possibly lost"},
	};

	for (size_t i = 0; i < COUNT_OF(doubts); i++)
		if (flags & doubts[i].flag)
			profile_add_note(profile, PROFILE_NOTE_WARNING, "%s", doubts[i].text);
}

/* NULL if the process has a snapshot of its end, or needs none. */
static const char *why_unscanned(const struct profile *profile, const struct process *process,
				 const struct snapshot *last)
{
	if (last != NULL && (last->failure != NULL || last->head.cause != PROFILE_SNAPSHOT_ASKED))
		return last->failure;
	if (!profile->options.scan || process->state == PROFILE_PROCESS_EXECED ||
	    process->start_ns == process->end_ns)
		return NULL;
	if (process->state == PROFILE_PROCESS_RUNNING &&
	    (profile->header.flags & PROFILE_ABANDONED))
		return "recording had stopped";
	if (process->state == PROFILE_PROCESS_RUNNING)
		return profile->running ? NULL
					: "it was killed or crashed, or did not exit through libc; "
					  "trapprof --snapshot takes one while it runs";
	return "the launcher's scanner was no longer there to take one, or the process stopped "
	       "recording or did not exit through libc";
}

static void note_missing(struct profile *profile)
{
	const struct memory_records *records = profile->memory;
	AUTO(memory_release)
	const struct snapshot **last = NEW_ARRAY(const struct snapshot *, profile->process_count);
	size_t count = 0;

	for (size_t i = 0; i < records->snapshot_count; i++) {
		if (records->snapshots[i].process != NO_INDEX)
			last[records->snapshots[i].process] = &records->snapshots[i];
		else
			profile_add_note(profile, PROFILE_NOTE_WARNING, "a snapshot failed: %s",
					 records->snapshots[i].failure);
	}
	for (size_t i = 0; i < profile->process_count; i++) {
		const struct process *process = &profile->processes[i];
		const char *why = why_unscanned(profile, process, last[i]);

		if (why != NULL && count++ < PROCESSES_NOTED)
			profile_add_note(profile, PROFILE_NOTE_WARNING,
					 "no snapshot of %s (pid %u): %s", process->name,
					 process->pid, why);
	}
	if (count > PROCESSES_NOTED)
		profile_add_note(profile, PROFILE_NOTE_WARNING,
				 "%zu more processes have no snapshot", count - PROCESSES_NOTED);
}

bool moment_choose(struct profile *profile, const struct moment_request *request, struct error *err)
{
	struct chosen_moment *moment = &profile->memory->moment;
	unsigned flags = 0;

	moment->snapshots = NEW_ARRAY(const struct snapshot *, profile->process_count);
	moment->label = "";
	own_rss_subtract(profile);
	moment->is_asked = request->text != NULL || request->earlier != NULL;
	if (request->text != NULL && !choose_asked(profile, request, err))
		return false;
	if (moment->kind == MOMENT_END) {
		take_snapshots(profile, NULL, NULL);
		note_missing(profile);
	}
	if (request->earlier != NULL && !follow_earlier(profile, request->earlier, err))
		return false;
	describe_series(profile, request->earlier != NULL || strcmp(request->option, "since") == 0);
	if (moment->is_asked || moment->snapshot_count > 0)
		sum_again(profile);
	for (size_t i = 0; i < profile->process_count; i++)
		flags |= moment->snapshots[i] != NULL ? moment->snapshots[i]->head.flags : 0;
	note_doubts(profile, flags);
	return true;
}

char *moment_describe(const struct profile *profile)
{
	const struct chosen_moment *moment = &profile->memory->moment;
	const struct figure time = figure_time(
		(int64_t)(moment->kind != MOMENT_END ? moment->ns - profile->header.start_ns
						     : profile->duration_ns));

	if (moment->kind == MOMENT_END)
		return memory_format("%s, %s into the run", profile->running ? "now" : "the end",
				     time.text);
	if (moment->kind == MOMENT_POLLED)
		return memory_format("the nearest recorded moment, %s into the run", time.text);
	if (moment->label[0] == '\0')
		return memory_format("the snapshot %s into the run", time.text);
	return memory_format("the snapshot '%s', %s into the run", moment->label, time.text);
}
