#include "report/export/page_scopes.h"

#include "util/xalloc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct scope_finder {
	struct scopes *scopes;
	const struct selection *selection;
	struct string_table *strings;
	struct map processes, threads;
};

/* Ids differ from a base's, and merged threads and processes have none: those go by name. */
static struct scope scope_of(const struct scope_finder *finder, uint32_t id, const char *name)
{
	struct scope scope = {.filter = string_intern(finder->strings, name)};

	if (finder->selection->inputs->has_base) {
		scope.name = scope.filter;
	} else if (id == 0) {
		scope.name = string_format(finder->strings, "%s (all of that name)", name);
	} else {
		scope.filter = string_format(finder->strings, "%" PRIu32, id);
		scope.name = string_format(finder->strings, "%s (%s)", name, scope.filter);
	}
	return scope;
}

/* Returns its index. */
static uint32_t add_scope(struct scope **items, size_t *count, struct map *known,
			  struct scope scope, uint64_t weight)
{
	const uint32_t fresh = (uint32_t)*count;
	const uint32_t index =
		map_intern(known, (uintptr_t)scope.filter, (uintptr_t)scope.process, fresh);

	if (index == fresh)
		APPEND(*items, *count) = scope;
	(*items)[index].name = scope.name; /* after an exec, the later program's */
	(*items)[index].weight += weight;
	return index;
}

static void add_thread(struct scope_finder *finder, const struct process *process,
		       const struct thread *thread, uint64_t weight)
{
	struct scopes *scopes = finder->scopes;
	const size_t threads_before = scopes->thread_count;
	const uint32_t owner =
		add_scope(&scopes->processes, &scopes->process_count, &finder->processes,
			  scope_of(finder, process_id(process), process->name), weight);
	struct scope scope = scope_of(finder, thread->tid, thread->name);

	scope.process = scopes->processes[owner].filter;
	add_scope(&scopes->threads, &scopes->thread_count, &finder->threads, scope, weight);
	scopes->processes[owner].thread_count += scopes->thread_count - threads_before;
}

static void add_input(struct scope_finder *finder, const struct input *input)
{
	const struct profile *profile = &input->profile;
	const struct filter *filter = &finder->selection->filter;
	const uint32_t series = input_series(input, finder->selection->series);
	AUTO(memory_release) uint64_t *weights = NEW_ARRAY(uint64_t, profile->thread_count);
	struct entry_cursor cursor = {0};
	struct entry entry;

	while (series != NO_INDEX && profile_next_entry(profile, &cursor, &entry))
		if (entry.thread != NO_INDEX && profile->probes[entry.probe].series == series &&
		    !entry.is_exact_total)
			weights[entry.thread] += (uint64_t)entry.values[METRIC_COUNT] +
						 (uint64_t)entry.values[METRIC_SAMPLES];
	for (size_t i = 0; i < profile->thread_count; i++) {
		const struct thread *thread = &profile->threads[i];
		const struct process *process = &profile->processes[thread->process];

		if (weights[i] != 0 && filter_keeps_process(filter, process) &&
		    filter_keeps_thread(filter, thread))
			add_thread(finder, process, thread, weights[i]);
	}
}

static int busiest_first(const void *left, const void *right)
{
	const struct scope *a = left, *b = right;

	return a->weight != b->weight ? ORDER_OF(b->weight, a->weight) : strcmp(a->name, b->name);
}

void scopes_init(struct scopes *scopes, const struct selection *selection,
		 struct string_table *strings)
{
	struct scope_finder finder = {.scopes = scopes, .selection = selection, .strings = strings};

	*scopes = (struct scopes){0};
	for (size_t i = 0; i < selection->inputs->count; i++)
		add_input(&finder, &selection->inputs->files[i]);
	memory_sort(scopes->processes, scopes->process_count, sizeof(struct scope), busiest_first);
	memory_sort(scopes->threads, scopes->thread_count, sizeof(struct scope), busiest_first);
	map_deinit(&finder.processes);
	map_deinit(&finder.threads);
}

void scopes_deinit(struct scopes *scopes)
{
	free(scopes->processes);
	free(scopes->threads);
}
