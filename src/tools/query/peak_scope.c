#include "query/peak_scope.h"

#include <string.h>

static void add_profile(struct peak_scope *scope, const struct selection *selection,
			const struct profile *profile)
{
	for (size_t i = 0; i < profile->heap_count; i++) {
		const struct process_heap *heap = &profile->heaps[i];

		if (strcmp(heap->name, selection->series->name) != 0 ||
		    !filter_keeps_process(&selection->filter, &profile->processes[heap->process]))
			continue;
		scope->count++;
		scope->slack += heap->record.peak_slack;
		scope->profile = profile;
		scope->heap = heap;
	}
}

struct peak_scope peak_scope_of(const struct selection *selection)
{
	const struct inputs *inputs = selection->inputs;
	struct peak_scope scope = {0};

	for (size_t i = 0; i < inputs->count - inputs->has_base; i++)
		add_profile(&scope, selection, &inputs->files[i].profile);
	return scope;
}
