#include "report/views/snapshot_line.h"

#include "reader/memory_records.h"

void snapshot_line_write(const struct terminal *terminal, const struct selection *selection)
{
	static const char *const causes[] = {[PROFILE_SNAPSHOT_ASKED] = "on request",
					     [PROFILE_SNAPSHOT_EXIT] = "at exit",
					     [PROFILE_SNAPSHOT_DETACH] = "at the detach"};
	const struct profile *profile = &selection->inputs->files[0].profile;
	const struct chosen_moment *moment = &profile->memory->moment;
	const struct snapshot *last = NULL;
	size_t count = 0;

	for (size_t i = 0; i < profile->process_count; i++) {
		if (moment->snapshots[i] == NULL ||
		    !filter_keeps_process(&selection->filter, &profile->processes[i]))
			continue;
		last = moment->snapshots[i];
		count++;
	}
	if (count > 1)
		terminal_write_line(
			terminal, STYLE_PLAIN,
			"The snapshots of %zu processes are summed; --process picks one.", count);
	else if (last != NULL && !moment->is_asked)
		terminal_write_line(
			terminal, STYLE_PLAIN, "Snapshot%s%s%s taken %s, %s into the run.",
			last->label[0] != '\0' ? " '" : "", last->label,
			last->label[0] != '\0' ? "'" : "",
			causes[last->head.cause % COUNT_OF(causes)],
			figure_time((int64_t)(last->head.ns - profile->header.start_ns)).text);
}
