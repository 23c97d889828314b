#include "launch/summary.h"

#include <string.h>

#include "launch/callers.h"
#include "launch/memory_hints.h"
#include "launch/messages.h"
#include "launch/suggest.h"
#include "launch/top_keys.h"
#include "symbolize/jit_hint.h"
#include "util/xalloc.h"

#define TOP_CALLERS 3
#define MAX_NOTES 8
#define NAME_BYTES 100

/* Where to cut a long name, so that no character is split. */
static int shown_length(const char *name)
{
	size_t length = strnlen(name, NAME_BYTES);

	while (length > 0 && (name[length] & 0xc0) == 0x80)
		length--;
	return (int)length;
}

static void print_callers(const struct profile *profile, const struct names *names, size_t index)
{
	const struct series *series = &profile->series[index];
	const bool is_heap = series->kind == SERIES_HEAP;
	const char *about = series->estimated ? "~" : "";
	struct caller callers[TOP_CALLERS];
	const size_t count = callers_top(profile, names, index, callers, TOP_CALLERS);

	for (const struct caller *caller = callers; caller != NULL && caller < callers + count;
	     caller++) {
		const int length = shown_length(caller->name);
		AUTO(memory_release)
		char *hits = memory_format("%s%s", about, figure_grouped(caller->count).text);
		AUTO(memory_release)
		char *bytes = memory_format("%s%s", about, figure_bytes(caller->bytes).text);

		print_continuation("%13s %6s%*s  %.*s%s", hits,
				   figure_percent(caller->count, series->totals[METRIC_COUNT]).text,
				   is_heap ? 10 : 0, is_heap ? bytes : "", length, caller->name,
				   caller->name[length] != '\0' ? "..." : "");
	}
}

static void print_series(const struct profile *profile, const struct names *names)
{
	const bool has_callers = !profile->options.no_stacks || profile->options.calls;

	for (size_t i = 0; i < profile->series_count; i++) {
		const struct series *series = &profile->series[i];
		AUTO(memory_release) char *totals = series_describe(series);

		print_message(
			"%s%s%s: %s", series->kind == SERIES_HEAP ? "heap " : "", series->name,
			profile->header.flags & PROFILE_ATTACHED ? " since attach" : "", totals);
		if (i == 0 && has_callers)
			print_callers(profile, names, i);
		if (i == 0 && top_keys_are_wanted(profile))
			top_keys_print(profile);
	}
	for (size_t i = 0; i < profile->count_count; i++)
		print_message("%s: %s", profile->counts[i].name,
			      figure_grouped(profile->counts[i].value).text);
}

static void print_note(size_t *count, const char *label, const char *text)
{
	if (++*count <= MAX_NOTES)
		print_message("%s%s", label, text);
}

static void print_notes_of_kind(const struct profile *profile, enum profile_note_kind kind,
				const char *label, size_t *count)
{
	for (size_t i = 0; i < profile->note_count; i++)
		if (profile->notes[i].kind == kind)
			print_note(count, label, profile->notes[i].text);
}

static void print_notes(const struct profile *profile, const struct names *names)
{
	size_t count = 0;

	print_notes_of_kind(profile, PROFILE_NOTE_MISSING, "warning: ", &count);
	print_notes_of_kind(profile, PROFILE_NOTE_RUNNING, "warning: ", &count);
	print_notes_of_kind(profile, PROFILE_NOTE_WARNING, "warning: ", &count);
	for (size_t i = 0; i < names->warning_count; i++)
		print_note(&count, "warning: ", names->warnings[i]);
	if (count > MAX_NOTES)
		print_message("and %zu more, which trapprof-report shows", count - MAX_NOTES);
	/* The report shows no hints, so they are not among those. */
	print_notes_of_kind(profile, PROFILE_NOTE_HINT, "hint: ", &(size_t){0});
}

void summary_print(const struct profile *profile, const struct names *names,
		   const struct launch *launch)
{
	AUTO(memory_release) char *jit = jit_hint(profile, &names->generated);
	AUTO(memory_release) char *output = shell_quoted(launch->output);

	print_series(profile, names);
	memory_hints_print_figures(profile);
	print_notes(profile, names);
	if (profile->options.wall)
		print_message("note: the signal of --wall may have cut the program's sleeps short");
	suggest_patch_sets(profile);
	AUTO(memory_release)
	char *file = memory_format("%s%s", output[0] == '-' ? "./" : "", output);

	memory_hints_print_commands(profile, launch->report_command, file);
	if (jit != NULL)
		print_message("hint: %s", jit);
	print_message("%s %s; next, type:", profile->running ? "still writing" : "wrote", output);
	print_continuation("%s --top %s%s%s", launch->report_command,
			   top_keys_are_wanted(profile) ? "--by=key " : "",
			   output[0] == '-' ? "./" : "", output);
}
