/* Decides whether a profile is complete, and says in notes what it lacks. */
#include "config/patch_set.h"
#include "format/gap_format.h"
#include "format/profile_file.h"
#include "reader/heap_checks.h"
#include "reader/labels.h"
#include "util/xalloc.h"

#include <string.h>
#include <time.h>

/* Every thread leaves a period or so unsampled as it ends. More than this is worth a warning. */
#define USUAL_UNSAMPLED_NS 40000000
#define USUAL_UNSAMPLED_ONE_IN 10

/* By pid: the process that started last. */
static void find_latest(const struct profile *profile, struct map *by_pid, uint32_t *latest)
{
	for (uint32_t i = 0; i < profile->process_count; i++) {
		const uint32_t first = map_intern(by_pid, profile->processes[i].pid, 0, i);

		if (first == i ||
		    profile->processes[i].start_ns >= profile->processes[latest[first]].start_ns)
			latest[first] = i;
	}
}

static const char *why_unprofiled(const struct profile *profile, const struct exec_attempt *exec)
{
	if (exec->obstacle[0] == '\0')
		return "it is static or setuid, or it ran with a cleared environment or as another "
		       "user";
	if (strcmp(exec->obstacle, PROFILE_EXEC_NO_OBSTACLE) == 0 &&
	    profile->header.lost[PROFILE_LOST_RECORD] > 0)
		return "the profile was full (see --max-size, ulimit -f and the disk)";
	return exec->obstacle;
}

static void explain_execs(struct profile *profile)
{
	AUTO(map_deinit) struct map by_pid = {0};
	AUTO(memory_release) uint32_t *latest = NEW_ARRAY(uint32_t, profile->process_count);

	find_latest(profile, &by_pid, latest);
	for (size_t i = 0; i < profile->index->exec_count; i++) {
		const struct exec_attempt *exec = &profile->index->execs[i];
		const uint32_t known = map_get(&by_pid, exec->record.pid, 0);

		if (exec->record.failed ||
		    (known != MAP_ABSENT &&
		     profile->processes[latest[known]].start_ns >= exec->record.ns))
			continue;
		profile_add_note(profile, PROFILE_NOTE_MISSING,
				 "%s was started but not profiled: %s", exec->program,
				 why_unprofiled(profile, exec));
	}
}

static void explain_unfinished_merged(struct profile *profile)
{
	for (size_t i = 0; i < profile->process_count; i++) {
		const struct process *process = &profile->processes[i];

		if (process->unfinished == 0)
			continue;
		profile->complete = false;
		profile_add_note(profile, PROFILE_NOTE_WARNING,
				 "incomplete run: processes named %s were killed or crashed; their "
				 "hits until then are counted",
				 process->name);
	}
}

static void explain_unfinished(struct profile *profile, int fd)
{
	const struct process *first = NULL;
	size_t count = 0;

	for (size_t i = 0; i < profile->process_count; i++)
		if (profile->processes[i].state == PROFILE_PROCESS_RUNNING && count++ == 0)
			first = &profile->processes[i];
	const bool all_ended = count == 0 && profile->process_count > 0;
	const bool is_trimmed = profile->index->size <= profile->header.cursor;

	/* A forked child has no record until its first hit, but it keeps the file from being
	 * trimmed. */
	const enum writers writers = all_ended && is_trimmed ? WRITERS_NONE : profile_writers(fd);

	profile->running = writers == WRITERS_SOME;
	if (profile->header.flags & PROFILE_ABANDONED) {
		profile->complete = false;
		profile_add_note(profile, PROFILE_NOTE_MISSING,
				 "recording stopped early: the file was cut short, or its disk "
				 "filled up");
		return;
	}
	if (all_ended && !profile->running)
		return;
	profile->complete = false;
	if (profile->running)
		profile_add_note(profile, PROFILE_NOTE_RUNNING,
				 "the run is still in progress: these are its figures so far");
	else if (first == NULL)
		profile_add_note(profile, PROFILE_NOTE_MISSING, "no process was recorded");
	else if (writers == WRITERS_UNKNOWN)
		profile_add_note(
			profile, PROFILE_NOTE_WARNING,
			"incomplete run: %s (pid %u) has not ended by itself, and may still "
			"be running: this file system cannot tell",
			first->name, first->pid);
	else if (count == 1)
		profile_add_note(profile, PROFILE_NOTE_WARNING,
				 "incomplete run: %s (pid %u) was killed, crashed, or still ran "
				 "when the file was copied; its hits until then are counted",
				 first->name, first->pid);
	else
		profile_add_note(profile, PROFILE_NOTE_WARNING,
				 "incomplete run: %zu processes, such as %s (pid %u), were killed, "
				 "crashed, or still ran when the file was copied; their hits until "
				 "then are counted",
				 count, first->name, first->pid);
}

static void explain_damage(struct profile *profile)
{
	const struct profile_index *index = profile->index;

	if (index->missing_bytes > 0)
		profile_add_note(profile, PROFILE_NOTE_MISSING,
				 "the file is cut short by %s; only what is whole is shown",
				 figure_bytes((int64_t)index->missing_bytes).text);
	else if (index->damaged > 0 && !profile->running)
		profile_add_note(profile, PROFILE_NOTE_MISSING,
				 "the file is damaged; only what is whole is shown");
	else
		return;
	profile->complete = false;
}

/* `one` and `many` follow the number. */
static void explain_count(struct profile *profile, enum profile_note_kind kind, uint64_t count,
			  const char *one, const char *many)
{
	if (count != 0)
		profile_add_note(profile, kind, "%s %s", figure_grouped((int64_t)count).text,
				 count == 1 ? one : many);
}

static void explain_counts(struct profile *profile)
{
	const profile_u64 *lost = profile->header.lost;
	const enum profile_note_kind warning = PROFILE_NOTE_WARNING;

	explain_count(
		profile, PROFILE_NOTE_MISSING, lost[PROFILE_LOST_RECORD],
		"record of a process, module or probe found no room in the file: its hits may "
		"be missing",
		"records of processes, modules or probes found no room in the file: their "
		"hits may be missing");
	explain_count(profile, warning, lost[PROFILE_LOST_BLOCK],
		      "block could not be tracked for lack of memory: it shows as live",
		      "blocks could not be tracked for lack of memory: they show as live");
	explain_count(profile, warning, lost[PROFILE_LOST_FREE],
		      "free could not be recorded: its blocks show as live",
		      "frees could not be recorded: their blocks show as live");
	explain_count(profile, warning, lost[PROFILE_LOST_SAMPLES], "timer period took no sample",
		      "timer periods took no sample");
	explain_count(profile, warning, lost[PROFILE_LOST_DRAWN],
		      "sampled hit found no room for its stack (see --max-size, the disk and "
		      "memory): the "
		      "estimates, live and peak included, are short",
		      "sampled hits found no room for their stacks (see --max-size, the disk and "
		      "memory): the "
		      "estimates, live and peak included, are short");
}

/* Each series has its own warning, so that the number is the one that its views show. */
static void explain_stack_loss(struct profile *profile, const struct series *series, int64_t count,
			       const char *what, int64_t untracked_bytes)
{
	struct string_table *texts = &profile->texts;
	const char *noun = series_noun(series);
	const bool is_heap = series->kind == SERIES_HEAP;

	if (count == 0)
		return;
	profile_add_note(
		profile, PROFILE_NOTE_WARNING, "%s %.*s%s %s%s", figure_grouped(count).text,
		(int)strlen(noun) - (count == 1), noun,
		profile->series_count > 1 && series->kind != SERIES_CALLS
			? string_format(texts, " of %s%s", is_heap ? "heap " : "", series->name)
			: "",
		what,
		untracked_bytes != 0 && series_lacks(series, METRIC_LIVE) == NULL
			? string_format(
				  texts,
				  ". Their blocks are not tracked, so the live and peak figures "
				  "may be short by up to %s",
				  figure_bytes(untracked_bytes).text)
			: "");
}

static void explain_stack_losses(struct profile *profile, const struct series *series)
{
	const struct stack_losses *losses = &series->losses;

	explain_stack_loss(
		profile, series, losses->dropped,
		"had no room for a stack (see --max-size, the disk and memory), or no result. Such "
		"hits are counted: they are under [dropped]",
		losses->dropped_bytes);
	explain_stack_loss(profile, series, losses->interrupted,
			   "came from a signal handler that interrupted another hit. Such hits are "
			   "counted under [interrupted]",
			   losses->interrupted_bytes);
	explain_stack_loss(profile, series, losses->cut,
			   "had a stack deeper than --depth: the innermost frames are under [cut]",
			   0);
	explain_stack_loss(profile, series, losses->broken,
			   "had a stack that could not be followed to the top: it is under "
			   "[unknown callers]",
			   0);
	profile->dropped = value_add(profile->dropped, losses->dropped);
	profile->interrupted = value_add(profile->interrupted, losses->interrupted);
	profile->cut_stacks = value_add(profile->cut_stacks, losses->cut);
	profile->broken_stacks = value_add(profile->broken_stacks, losses->broken);
}

static const char *impossible_total(struct profile *profile, const struct series *series)
{
	const int64_t *totals = series->totals;

	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++) {
		/* A call's sum= may be negative. */
		if (totals[metric] < 0 && series_lacks(series, metric) == NULL &&
		    (series->kind == SERIES_HEAP || metric != METRIC_BYTES))
			return string_format(&profile->texts, "the total of %s is %s",
					     metric_name(metric),
					     figure_of(metric, totals[metric]).text);
	}
	if (series_lacks(series, METRIC_LIVE) == NULL && !series->estimated &&
	    MAX_OF(totals[METRIC_LIVE], totals[METRIC_PEAK]) > totals[METRIC_BYTES])
		return "more bytes were live than were ever allocated";
	return NULL;
}

/* Counters that are read, or were copied, while they change need not agree with each other. */
static void explain_impossible(struct profile *profile, struct series *series)
{
	const char *of_total = profile->running ? NULL : impossible_total(profile, series);

	if (of_total != NULL || !profile->complete)
		series->impossible = of_total;
	if (series->impossible != NULL)
		profile_add_note(profile, PROFILE_NOTE_MISSING,
				 "the figures of %s%s are impossible: %s. A SPEC is wrong, or the "
				 "file is damaged",
				 series->kind == SERIES_HEAP ? "heap " : "", series->name,
				 series->impossible);
}

static void explain_unsampled(struct profile *profile, struct series *series)
{
	const int64_t lost_ns = (int64_t)profile->header.lost[PROFILE_LOST_CPU_NS];

	if (lost_ns <= 0 || series->period_ns == 0 || strcmp(series->name, "cpu") != 0)
		return;
	series->unsampled = (int64_t)((uint64_t)lost_ns / series->period_ns);
	if (lost_ns > USUAL_UNSAMPLED_NS &&
	    series->unsampled > series->totals[METRIC_SAMPLES] / USUAL_UNSAMPLED_ONE_IN)
		profile_add_note(
			profile, PROFILE_NOTE_WARNING,
			"%s of the whole run's CPU time is unsampled, as happens in threads "
			"and processes that end within a few milliseconds, and in threads "
			"that a raw clone made",
			figure_time(lost_ns).text);
}

static void explain_series(struct profile *profile, struct series *series)
{
	explain_impossible(profile, series);
	explain_stack_losses(profile, series);
	explain_unsampled(profile, series);
	if (series->untimed > 0 && !series->estimated)
		explain_count(
			profile, PROFILE_NOTE_WARNING, (uint64_t)series->untimed,
			"call is counted but untimed: it did not return, or its return cannot "
			"be caught",
			"calls are counted but untimed: they did not return, or their return "
			"cannot be caught");
	if (series->live_void)
		profile_add_note(profile, PROFILE_NOTE_WARNING, "heap %s has no live figures: %s",
				 series->name, series_lacks(series, METRIC_LIVE));
}

/* What a shipped patch set knows that it cannot see. */
static void add_caveats(struct profile *profile)
{
	for (const struct shipped_set *set = shipped_sets; set < shipped_sets + shipped_set_count;
	     set++) {
		if (!shipped_set_is_taken(&profile->options, set))
			continue;
		const struct span caveat = shipped_set_line(set, "caveat");

		if (caveat.length > 0)
			profile_add_note(profile, PROFILE_NOTE_WARNING, "%.*s", SPAN_SHOWN(caveat));
	}
}

static uint64_t find_duration(const struct profile *profile)
{
	uint64_t end = profile->header.latest_ns;
	struct timespec now;

	for (size_t i = 0; i < profile->process_count; i++)
		end = MAX_OF(end, profile->processes[i].end_ns);
	/* The reader may be in another time namespace, where only the wall clock is the same. */
	if (profile->running && clock_gettime(CLOCK_REALTIME, &now) == 0)
		end = MAX_OF(end, (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec -
					  profile->header.start_epoch_ns +
					  profile->header.start_ns);
	return end > profile->header.start_ns ? end - profile->header.start_ns : 0;
}

void losses_explain(struct profile *profile, int fd)
{
	profile->complete = true;
	if (!(profile->header.flags & PROFILE_LISTED))
		explain_unfinished(profile, fd);
	if ((profile->header.flags & PROFILE_NEVER_ON) && !(profile->header.flags & PROFILE_LISTED))
		profile_add_note(profile, PROFILE_NOTE_WARNING,
				 "recording was never on: it stayed paused, or the function of "
				 "--start-at or --within was not called");
	explain_damage(profile);
	explain_execs(profile);
	explain_unfinished_merged(profile);
	heap_checks_explain(profile);
	explain_counts(profile);
	labels_explain(profile);
	add_caveats(profile);
	for (size_t i = 0; i < profile->series_count; i++)
		explain_series(profile, &profile->series[i]);
	profile->duration_ns = find_duration(profile);
}
