/* --folded: one line a stack, for flamegraph.pl and its kin. */
#include "report/view.h"
#include "util/xalloc.h"

#include <inttypes.h>
#include <string.h>

/* A ; would split the frame, and a last word of digits would be read as a value. */
static const char *folded_label(struct string_table *texts, const char *label)
{
	AUTO(memory_release) char *copy = memory_format("%s", label);
	char *space = strrchr(copy, ' ');

	for (char *at = copy; (at = strchr(at, ';')) != NULL;)
		*at = ':';
	if (space != NULL && space[1 + strspn(space + 1, "0123456789.")] == '\0')
		*space = '_';
	return string_intern(texts, copy);
}

static bool write_folded(const struct view_call *call, struct error *err)
{
	const struct selection *selection = call->selection;
	AUTO(memory_release)
	int64_t *values =
		selection_own_sums(selection, selection->values[selection->metric], END_AT_PROBE);
	AUTO(memory_release) uint32_t *path = NEW_ARRAY(uint32_t, selection->max_depth);
	AUTO(memory_release) const char **labels = NEW_ARRAY(const char *, selection->frame_count);

	(void)err;
	for (size_t i = 0; i < selection->frame_count; i++)
		labels[i] = folded_label(symbolizer_strings(call->inputs->symbolizer),
					 selection->frames[i].label);
	for (uint32_t node = 1; node < selection->node_count && !ferror(call->out); node++) {
		const size_t depth = values[node] != 0 ? selection_path(selection, node, path) : 0;

		for (size_t i = 0; i < depth; i++) {
			fputs_unlocked(labels[path[i]], call->out);
			putc_unlocked(i + 1 < depth ? ';' : ' ', call->out);
		}
		if (depth > 0)
			fprintf(call->out, "%" PRId64 "\n", values[node]);
	}
	return true;
}

const struct view folded_view = {.name = "folded", .write = write_folded};
