#include "launch/memory_hints.h"

#include <string.h>

#include "config/heap_names.h"
#include "launch/messages.h"
#include "reader/memory_records.h"
#include "util/xalloc.h"

#define MUCH_LIVE ((int64_t)1 << 20)
/* RSS is far above the heap if it is twice as large, and by this much. */
#define MUCH_UNEXPLAINED ((int64_t)32 << 20)

struct resident_figures {
	int64_t rss, live; /* of the process with the largest RSS */
	bool is_measured;  /* so that trapprof's own pages are left out */
};

static bool was_scanned(const struct series *series)
{
	return series->kind == SERIES_HEAP && series_lacks(series, METRIC_LOST) == NULL;
}

static int64_t final_rss(const struct profile *profile, const struct process_heap *heap)
{
	const struct snapshot *snapshot = profile->memory->moment.snapshots[heap->process];
	const uint64_t count = MIN_OF(heap->record.moment_count, PROFILE_MOMENTS);
	int64_t rss = 0;

	if (snapshot == NULL || snapshot->head.cause == PROFILE_SNAPSHOT_ASKED)
		return count > 0 ? (int64_t)heap->record.moments[count - 1].rss : 0;
	for (enum rss_part part = 0; part < RSS_PARTS; part++)
		if (part != RSS_TRAPPROF)
			rss = value_add(rss, (int64_t)snapshot->head.resident.parts[part]);
	return rss;
}

static struct resident_figures largest_process(const struct profile *profile)
{
	struct resident_figures largest = {0};

	for (const struct process_heap *heap = profile->heaps;
	     heap != NULL && heap < profile->heaps + profile->heap_count; heap++)
		if (strcmp(heap->name, MALLOC_HEAP) == 0 && final_rss(profile, heap) > largest.rss)
			largest = (struct resident_figures){
				final_rss(profile, heap), heap->live,
				profile->memory->is_measured[heap->process]};
	return largest;
}

void memory_hints_print_figures(const struct profile *profile)
{
	const struct resident_figures largest = largest_process(profile);

	for (size_t i = 0; i < profile->series_count; i++) {
		const struct series *series = &profile->series[i];

		if (was_scanned(series))
			print_message("scan of %s: lost %s, possibly lost %s, reachable %s",
				      series->name, figure_bytes(series->totals[METRIC_LOST]).text,
				      figure_bytes(series->totals[METRIC_POSSIBLY_LOST]).text,
				      figure_bytes(series->totals[METRIC_REACHABLE]).text);
	}
	if (largest.rss >= MUCH_UNEXPLAINED || (largest.rss > 0 && profile->options.scan))
		print_message(
			"RSS %s, %s trapprof's: %s%s", profile->running ? "so far" : "at the end",
			largest.is_measured ? "without" : "with", figure_bytes(largest.rss).text,
			profile->process_count > 1 ? " in the largest process" : "");
}

static void print_command(const char *question, const char *report, const char *view,
			  const struct series *series, const struct profile *profile,
			  const char *file)
{
	AUTO(memory_release) char *heap = shell_quoted(series->name);
	const bool is_default = series == &profile->series[0];

	print_message("hint: %s:", question);
	print_continuation("%s %s%s%s %s", report, view,
			   is_default ? "" : " --heap=", is_default ? "" : heap, file);
}

static void hint_for_heap(const struct profile *profile, const struct series *series,
			  const char *report, const char *file)
{
	const int64_t *totals = series->totals;

	if (was_scanned(series) && totals[METRIC_LOST] > 0)
		print_command("to see where the lost memory came from", report, "--leaks", series,
			      profile, file);
	if (was_scanned(series) && totals[METRIC_RETAINED] >= MUCH_LIVE)
		print_command("to see what holds the memory that is not lost", report, "--holders",
			      series, profile, file);
	if (totals[METRIC_LIVE] < MUCH_LIVE || totals[METRIC_LIVE] < totals[METRIC_PEAK] / 16 ||
	    !series->is_scannable || series_lacks(series, METRIC_LIVE) != NULL)
		return;
	if (!profile->options.scan && !was_scanned(series))
		print_message(
			"hint: %s of %s is still live; record with --scan, and --leaks will tell "
			"what is lost from what is in use",
			figure_bytes(totals[METRIC_LIVE]).text, series->name);
	if (series_lacks(series, METRIC_GROWTH) == NULL)
		print_command("to see what kept growing", report, "--growth", series, profile,
			      file);
}

void memory_hints_print_commands(const struct profile *profile, const char *report,
				 const char *file)
{
	const struct resident_figures largest = largest_process(profile);

	for (size_t i = 0; i < profile->series_count; i++)
		if (profile->series[i].kind == SERIES_HEAP)
			hint_for_heap(profile, &profile->series[i], report, file);
	if (largest.rss / 2 < largest.live ||
	    value_subtract(largest.rss, largest.live) < MUCH_UNEXPLAINED)
		return;
	if (profile->memory->moment.snapshot_count > 0)
		print_command("RSS is far above the heap; to see why", report, "--rss",
			      &profile->series[0], profile, file);
	else if (!profile->options.scan)
		print_message("hint: RSS is far above the heap; record with --scan, and --rss will "
			      "tell why");
}
