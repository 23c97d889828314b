#include "report/export/json_memory.h"

#include "query/history.h"
#include "query/leak_totals.h"
#include "query/lifetimes.h"
#include "query/ranking.h"
#include "query/residency.h"
#include "query/select.h"
#include "util/xalloc.h"

void json_scan(struct json *json, const char *key, const struct selection *selection)
{
	static const char *const names[LEAK_CLASSES] = {"definitely_lost", "indirectly_lost",
							"possibly_lost", "reachable"};
	struct leak_totals totals;

	if (!leak_totals_of(selection, &totals)) {
		json_text(json, key, NULL);
		return;
	}
	json_open_object(json, key);
	for (enum leak_class class = 0; class < LEAK_CLASSES; class ++)
		json_integer(json, names[class], totals.bytes[class]);
	json_close_object(json);
}

static void write_owners(struct json *json, const char *key, const struct resident_owner *owners,
			 size_t count, bool has_live)
{
	json_open_array(json, key);
	for (size_t i = 0; i < count; i++) {
		json_open_object(json, NULL);
		json_text(json, "name", owners[i].name);
		json_text(json, "callers", owners[i].callers);
		json_integer(json, "bytes", owners[i].bytes);
		if (has_live)
			json_integer(json, "live", owners[i].live);
		json_close_object(json);
	}
	json_close_array(json);
}

void json_rss(struct json *json, const char *key, const char *detail_key,
	      const struct selection *selection)
{
	AUTO(residency_deinit) struct residency residency;
	struct error ignored;

	if (!residency_init(&residency, selection, &ignored)) {
		json_text(json, key, NULL);
		json_text(json, detail_key, NULL);
		return;
	}
	json_open_object(json, key);
	json_integer(json, "total", residency.total);
	for (enum rss_part part = 0; part < RSS_PARTS; part++)
		json_integer(json, rss_part_name(part), residency.parts[part]);
	json_close_object(json);
	json_open_object(json, detail_key);
	json_integer(json, "untouched", residency.untouched);
	json_integer(json, "unrecorded", residency.unrecorded);
	json_integer(json, "swap", residency.swap);
	json_integer(json, "lazy_free", residency.lazy_free);
	json_integer(json, "huge", residency.huge);
	write_owners(json, "pinners", residency.pinners, residency.pinner_count, true);
	write_owners(json, "mappers", residency.mappers, residency.mapper_count, false);
	json_open_array(json, "advice");
	for (size_t i = 0; i < residency.advice_count; i++)
		json_text(json, NULL, residency.advice[i]);
	json_close_array(json);
	json_close_object(json);
}

void json_lifetimes(struct json *json, const char *key, const struct selection *selection)
{
	AUTO(lifetimes_deinit) struct lifetimes lifetimes;
	struct error ignored;

	if (!lifetimes_init(&lifetimes, selection, &ignored)) {
		json_text(json, key, NULL);
		return;
	}
	json_open_object(json, key);
	json_integer(json, "freed", lifetimes.freed);
	json_integer(json, "live", lifetimes.live);
	json_integer(json, "median_ns", lifetimes.median_ns);
	json_open_array(json, "buckets");
	for (size_t i = 0; i < PROFILE_LIFETIME_BUCKETS; i++) {
		if (lifetimes.all.counts[i] == 0)
			continue;
		json_open_object(json, NULL);
		json_integer(json, "up_to_ns", (int64_t)1 << i);
		json_integer(json, "count", lifetimes.all.counts[i]);
		json_close_object(json);
	}
	json_close_array(json);
	json_open_array(json, "functions");
	for (size_t i = 0; i < lifetimes.function_count; i++) {
		const struct function_lifetimes *row = &lifetimes.functions[i];

		json_open_object(json, NULL);
		json_text(json, "name", row->name);
		json_integer(json, "freed", row->freed);
		json_integer(json, "live", row->live);
		if (row->freed != 0)
			json_integer(json, "median_ns", row->median_ns);
		else
			json_text(json, "median_ns", NULL);
		json_close_object(json);
	}
	json_close_array(json);
	json_close_object(json);
}

/* By frame, and then by moment. The last row is for the stacks that were kept only as a sum. */
static int64_t *live_by_frame(const struct selection *selection, const struct history *history)
{
	int64_t *live = NEW_ARRAY(int64_t, (selection->frame_count + 1) * history->moment_count);

	for (size_t stack = 0; stack <= selection->stack_count; stack++) {
		const size_t frame =
			stack < selection->stack_count
				? selection->nodes[selection->stacks[stack].end[END_AT_FLAT]].frame
				: selection->frame_count;
		int64_t *row = &live[frame * history->moment_count];

		for (size_t i = 0; history->columns[stack] != NO_INDEX && i < history->moment_count;
		     i++)
			row[i] = value_add(
				row[i],
				history->live[i * history->column_count + history->columns[stack]]);
	}
	return live;
}

static void write_history(struct json *json, const struct selection *selection,
			  const struct history *history, size_t most)
{
	const size_t moments = history->moment_count;
	AUTO(memory_release) int64_t *live = live_by_frame(selection, history);
	AUTO(memory_release) struct ranked *order = NULL;
	size_t count = 0;

	json_open_array(json, "moments");
	for (size_t i = 0; i < moments; i++) {
		int64_t total = 0;

		for (size_t column = 0; column < history->column_count; column++)
			total = value_add(total, history->live[i * history->column_count + column]);
		json_open_object(json, NULL);
		json_integer(json, "ns", (int64_t)history->ns[i]);
		json_integer(json, "live", total);
		json_close_object(json);
	}
	json_close_array(json);
	for (uint32_t frame = 0; frame <= selection->frame_count; frame++) {
		struct ranked row = {0,
				     frame < selection->frame_count ? selection->frames[frame].label
								    : stack_top_name(TOP_REST),
				     frame};

		for (size_t i = 0; i < moments; i++)
			row.value = MAX_OF(row.value, live[frame * moments + i]);
		if (row.value != 0)
			APPEND(order, count) = row;
	}
	ranking_sort(order, count);
	json_open_array(json, "functions");
	for (size_t i = 0; i < MIN_OF(count, most); i++) {
		json_open_object(json, NULL);
		json_text(json, "name", order[i].label);
		json_open_array(json, "live");
		for (size_t j = 0; j < moments; j++)
			json_integer(json, NULL, live[order[i].index * moments + j]);
		json_close_array(json);
		json_close_object(json);
	}
	json_close_array(json);
}

void json_history(struct json *json, const char *key, const struct selection *selection,
		  size_t most)
{
	AUTO(selection_deinit) struct selection own = {0};
	AUTO(history_deinit) struct history history = {0};
	struct filter filter = filter_for_series(&selection->filter, selection->series->name);
	struct error ignored;

	filter.metric = METRIC_GROWTH;
	if (selection->metric != METRIC_GROWTH) {
		if (selection->values[METRIC_GROWTH] == NULL ||
		    !selection_init(&own, selection->inputs, &filter, &ignored)) {
			json_text(json, key, NULL);
			return;
		}
		selection = &own;
	}
	history_init(&history, selection, 0);
	json_open_object(json, key);
	write_history(json, selection, &history, most);
	json_close_object(json);
}

static void write_moment(struct json *json, const char *key, const struct profile *profile)
{
	const struct chosen_moment *moment = &profile->memory->moment;

	json_open_object(json, key);
	json_integer(json, "ns",
		     (int64_t)(moment->kind != MOMENT_END ? moment->ns - profile->header.start_ns
							  : profile->duration_ns));
	json_text(json, "label", moment->label[0] != '\0' ? moment->label : NULL);
	json_close_object(json);
}

void json_moments(struct json *json, const struct selection *selection)
{
	static const char *const causes[] = {"asked", "exit", "detach"};
	const struct inputs *inputs = selection->inputs;
	const struct profile *profile = &inputs->files[0].profile;

	if (profile->memory->moment.is_asked)
		write_moment(json, "at", profile);
	if (inputs->moments.since != NULL)
		write_moment(json, "since", &inputs->files[inputs->count - 1].profile);
	json_open_array(json, "snapshots");
	for (size_t i = 0; i < profile->memory->snapshot_count; i++) {
		const struct snapshot *snapshot = &profile->memory->snapshots[i];

		if (snapshot->failure != NULL)
			continue;
		json_open_object(json, NULL);
		json_text(json, "label", snapshot->label[0] != '\0' ? snapshot->label : NULL);
		json_text(json, "cause", causes[snapshot->head.cause % COUNT_OF(causes)]);
		json_integer(json, "pid", profile->processes[snapshot->process].pid);
		json_integer(json, "ns", (int64_t)(snapshot->head.ns - profile->header.start_ns));
		json_integer(json, "pause_ns", (int64_t)snapshot->head.pause_ns);
		json_close_object(json);
	}
	json_close_array(json);
}
