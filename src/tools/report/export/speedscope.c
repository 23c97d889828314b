/* --speedscope: one sampled profile. The viewer takes no negative weight, so a difference is two.
 */
#include "report/export/export.h"
#include "report/export/json.h"
#include "util/xalloc.h"

static void write_frames(struct json *json, const struct selection *selection)
{
	json_open_object(json, "shared");
	json_open_array(json, "frames");
	for (uint32_t i = 0; i < selection->frame_count; i++) {
		const struct frame *frame = &selection->frames[i];

		json_open_object(json, NULL);
		json_text(json, "name", frame->label);
		if (frame->file[0] != '\0')
			json_text(json, "file", frame->file);
		if (frame->line != 0)
			json_integer(json, "line", frame->line);
		json_close_object(json);
	}
	json_close_array(json);
	json_close_object(json);
}

/* 0 for a stack that belongs to the other profile. */
static int64_t weight_of(const struct selection *selection, uint32_t stack, bool negative)
{
	int64_t value = selection->values[selection->metric][stack];

	return MAX_OF(negative ? value_subtract(0, value) : value, 0);
}

static void write_samples(struct json *json, const struct selection *selection, bool negative)
{
	AUTO(memory_release) uint32_t *path = NEW_ARRAY(uint32_t, selection->max_depth);

	json_open_array(json, "samples");
	for (uint32_t i = 0; i < selection->stack_count; i++) {
		if (weight_of(selection, i, negative) == 0)
			continue;
		size_t depth =
			selection_path(selection, selection->stacks[i].end[END_AT_PROBE], path);

		json_open_array(json, NULL);
		for (size_t at = 0; at < depth; at++)
			json_integer(json, NULL, path[at]);
		json_close_array(json);
	}
	json_close_array(json);
}

static void write_profile(struct json *json, const struct selection *selection, bool negative)
{
	const char *change = negative ? ", less than the base" : ", more than the base";
	AUTO(memory_release)
	char *name = memory_format("%s: %s%s%s", selection->series->name,
				   export_metric_title(selection->series, selection->metric),
				   selection->estimated ? " (estimated)" : "",
				   selection->inputs->has_base ? change : "");
	bool is_count = metric_unit(selection->metric) == UNIT_COUNT;
	int64_t total = 0;

	json_open_object(json, NULL);
	json_text(json, "type", "sampled");
	json_text(json, "name", name);
	json_text(json, "unit", is_count ? "none" : export_unit_name(selection->metric));
	write_samples(json, selection, negative);
	json_open_array(json, "weights");
	for (uint32_t i = 0; i < selection->stack_count; i++) {
		int64_t weight = weight_of(selection, i, negative);

		if (weight != 0)
			json_integer(json, NULL, weight);
		total = value_add(total, weight);
	}
	json_close_array(json);
	json_integer(json, "startValue", 0);
	json_integer(json, "endValue", total);
	json_close_object(json);
}

static bool write_speedscope(const struct view_call *call, struct error *err)
{
	struct json json = {.out = call->out};

	(void)err;
	json_open_object(&json, NULL);
	json_text(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_text(&json, "exporter", "trapprof-report");
	json_text(&json, "name", call->inputs->command);
	write_frames(&json, call->selection);
	json_open_array(&json, "profiles");
	write_profile(&json, call->selection, false);
	if (call->inputs->has_base)
		write_profile(&json, call->selection, true);
	json_close_array(&json);
	json_close_object(&json);
	fputc('\n', call->out);
	return true;
}

const struct view speedscope_view = {.name = "speedscope", .write = write_speedscope};
