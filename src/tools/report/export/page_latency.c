#include "report/export/page_latency.h"

#include "query/probe_list.h"
#include "util/xalloc.h"

#define MOST_FUNCTIONS 100U
#define FUNCTION_BYTES 300 /* without its name */
#define MOST_SLOW_CALLS 20U
#define MOST_FRAMES 100U

static void write_function(struct page *page, const struct listed_probe *probe)
{
	AUTO(memory_release) struct histogram_bar *bars = NULL;
	const size_t count = histogram_bars(&probe->latency, &bars);
	struct json *json = &page->json;

	page_spend(page, FUNCTION_BYTES + page_name_size(page, probe->function));
	json_open_object(json, NULL);
	json_integer(json, "name", page_text_number(page, probe->function));
	json_text(json, "clauses", page_text(page, probe->clauses));
	json_integer(json, "calls", probe->latency.total);
	json_integer(json, "min", probe->times.min_ns);
	for (enum percentile i = 0; i < PERCENTILES; i++)
		json_integer(json, percentile_name(i), probe->percentile_ns[i]);
	json_integer(json, "max", probe->times.max_ns);
	json_open_object(json, "bars");
	json_integer(json, "count", (int64_t)count);
	page_start_numbers(page);
	for (size_t i = 0; i < count; i++) {
		page_pack(page, bars[i].from_ns);
		page_pack(page, bars[i].to_ns);
		page_pack(page, bars[i].calls);
	}
	json_close_object(json);
	json_close_object(json);
}

static void write_slow_call(struct page *page, const struct selection *selection,
			    const struct slow_call *call)
{
	struct json *json = &page->json;
	uint32_t node = selection->stacks[call->stack].end[END_AT_PROBE];

	json_open_object(json, NULL);
	json_integer(json, "ns", call->ns);
	json_text(json, "key", call->key != NULL ? page_text(page, call->key) : NULL);
	json_text(json, "thread", page_text(page, call->thread));
	json_open_array(json, "frames");
	for (size_t i = 0; i < MOST_FRAMES && node != ROOT_NODE; i++) {
		json_integer(json, NULL, page_frame(page, selection, selection->nodes[node].frame));
		node = selection->nodes[node].parent;
	}
	json_close_array(json);
	json_close_object(json);
}

void page_write_latency(struct page *page, const struct selection *selection)
{
	AUTO(probe_list_deinit) struct probe_list list = {0};
	struct json *json = &page->json;
	size_t count = 0, lacking = 0;

	probe_list_init(&list, selection);
	probe_list_sort_by_time(&list);
	for (size_t i = 0; i < list.count; i++) {
		count += list.probes[i].latency.total > 0;
		lacking += list.probes[i].latency.total == 0 && list.probes[i].times.timed > 0;
	}
	json_integer(json, "latencyCount", (int64_t)count);
	json_boolean(json, "lacksHistograms", lacking != 0);
	json_open_array(json, "latency");
	for (size_t i = 0; i < MIN_OF(count, MOST_FUNCTIONS); i++)
		write_function(page, &list.probes[i]);
	json_close_array(json);
	json_open_array(json, "slowest");
	for (size_t i = 0; i < MIN_OF(selection->slowest_count, MOST_SLOW_CALLS); i++)
		write_slow_call(page, selection, &selection->slowest[i]);
	json_close_array(json);
}
