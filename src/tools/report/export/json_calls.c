#include "report/export/json_calls.h"

#include "query/key_totals.h"
#include "util/xalloc.h"

static void write_histogram(struct json *json, const struct histogram *histogram)
{
	json_open_array(json, "latency");
	for (uint32_t i = 0; i < histogram->length; i++) {
		const uint32_t bucket = histogram->first + i;

		if (histogram->counts[i] == 0)
			continue;
		json_open_object(json, NULL);
		json_integer(json, "from_ns", (int64_t)latency_bucket_start(bucket));
		json_integer(json, "to_ns", (int64_t)latency_bucket_start(bucket + 1));
		json_integer(json, "count", histogram->counts[i]);
		json_close_object(json);
	}
	json_close_array(json);
}

void json_write_probe_details(struct json *json, const struct listed_probe *probe)
{
	json_text(json, "clauses", probe->clauses[0] != '\0' ? probe->clauses : NULL);
	json_integer(json, "passed_over", probe->uncounted.passed_over);
	json_integer(json, "undecided", probe->uncounted.undecided);
	if (probe->flags & PROFILE_PROBE_SUMS)
		json_integer(json, "bytes", probe->sum);
	if (!probe->is_timed)
		return;
	for (enum percentile i = 0; i < PERCENTILES; i++) {
		AUTO(memory_release) char *name = memory_format("%s_ns", percentile_name(i));

		if (probe->latency.total > 0)
			json_integer(json, name, probe->percentile_ns[i]);
		else
			json_text(json, name, NULL);
	}
	write_histogram(json, &probe->latency);
}

void json_write_keys(struct json *json, const struct selection *selection)
{
	AUTO(key_totals_deinit) struct key_totals totals = {0};

	if (selection->series->has_keys)
		key_totals_init(&totals, selection);
	json_open_array(json, "keys");
	for (size_t i = 0; i < totals.count; i++) {
		json_open_object(json, NULL);
		json_text(json, "key", totals.keys[i].key);
		for (enum metric metric = 0; metric < METRIC_LIMIT; metric++)
			if (selection->values[metric] != NULL)
				json_integer(json, metric_name(metric),
					     totals.keys[i].values[metric]);
		json_close_object(json);
	}
	json_close_array(json);
}

void json_write_slowest(struct json *json, const struct selection *selection)
{
	json_open_array(json, "slowest");
	for (size_t i = 0; i < MIN_OF(selection->slowest_count, PROFILE_SLOW_CALLS); i++) {
		const struct slow_call *call = &selection->slowest[i];

		json_open_object(json, NULL);
		json_integer(json, "ns", call->ns);
		json_text(json, "key", call->key);
		json_text(json, "thread", call->thread);
		json_open_array(json, "stack");
		for (uint32_t node = selection->stacks[call->stack].end[END_AT_PROBE];
		     node != ROOT_NODE; node = selection->nodes[node].parent)
			json_text(json, NULL,
				  selection->frames[selection->nodes[node].frame].label);
		json_close_array(json);
		json_close_object(json);
	}
	json_close_array(json);
}
