#include "report/export/page_memory.h"

#include "query/history.h"
#include "query/leak_totals.h"
#include "query/lifetimes.h"
#include "query/residency.h"
#include "report/export/page_columns.h"
#include "util/xalloc.h"

#define MOST_OWNERS 20U
#define MOST_FUNCTIONS 200U
#define FUNCTION_BYTES 60 /* without its name */
#define MOST_HISTORY_ROWS 4096U

static void write_leaks(struct json *json, const struct selection *selection)
{
	struct leak_totals totals;

	if (!leak_totals_of(selection, &totals))
		return;
	json_open_array(json, "leaks");
	for (enum leak_class kind = 0; kind < LEAK_CLASSES; kind++) {
		json_open_object(json, NULL);
		json_integer(json, "bytes", totals.bytes[kind]);
		json_integer(json, "blocks", totals.blocks[kind]);
		json_close_object(json);
	}
	json_close_array(json);
}

static void write_owners(struct page *page, const char *key, const struct resident_owner *owners,
			 size_t count)
{
	struct json *json = &page->json;

	json_open_array(json, key);
	for (size_t i = 0; i < MIN_OF(count, MOST_OWNERS); i++) {
		json_open_object(json, NULL);
		json_text(json, "name", page_text(page, owners[i].name));
		json_text(json, "callers", page_text(page, owners[i].callers));
		json_integer(json, "bytes", owners[i].bytes);
		json_integer(json, "live", owners[i].live);
		json_close_object(json);
	}
	json_close_array(json);
}

static void write_resident(struct page *page, const struct selection *selection)
{
	AUTO(residency_deinit) struct residency residency;
	struct json *json = &page->json;
	struct error ignored;

	if (!residency_init(&residency, selection, &ignored))
		return;
	json_open_object(json, "resident");
	json_integer(json, "total", residency.total);
	for (enum rss_part part = 0; part < RSS_PARTS; part++)
		json_integer(json, rss_part_name(part), residency.parts[part]);
	json_integer(json, "untouched", residency.untouched);
	json_integer(json, "unrecorded", residency.unrecorded);
	json_integer(json, "swap", residency.swap);
	json_integer(json, "lazyFree", residency.lazy_free);
	json_integer(json, "huge", residency.huge);
	json_boolean(json, "hasLedger", residency.has_ledger);
	json_boolean(json, "knowsRounding", residency.knows_rounding);
	write_owners(page, "pinners", residency.pinners, residency.pinner_count);
	write_owners(page, "mappers", residency.mappers, residency.mapper_count);
	json_open_array(json, "advice");
	for (size_t i = 0; i < residency.advice_count; i++)
		json_text(json, NULL, page_text(page, residency.advice[i]));
	json_close_array(json);
	json_close_object(json);
}

/* `lifetimes` has one frame for each function, and names it by its label. */
static void write_lifetime_rows(struct page *page, const struct selection *selection,
				const struct lifetimes *lifetimes)
{
	AUTO(map_deinit) struct map frames = {0};
	struct json *json = &page->json;

	for (uint32_t i = 0; i < selection->frame_count; i++)
		(void)map_intern(&frames, (uintptr_t)selection->frames[i].label, 0, i);
	json_integer(json, "functionCount", (int64_t)lifetimes->function_count);
	json_open_array(json, "functions");
	for (size_t i = 0; i < MIN_OF(lifetimes->function_count, MOST_FUNCTIONS); i++) {
		const struct function_lifetimes *row = &lifetimes->functions[i];
		const uint32_t frame = map_get(&frames, (uintptr_t)row->name, 0);

		page_spend(page, FUNCTION_BYTES);
		json_open_object(json, NULL);
		json_integer(json, "frame", page_frame(page, selection, frame));
		json_integer(json, "freed", row->freed);
		json_integer(json, "live", row->live);
		if (row->freed != 0)
			json_integer(json, "median", row->median_ns);
		json_close_object(json);
	}
	json_close_array(json);
}

static void write_lifetimes(struct page *page, const struct selection *selection)
{
	AUTO(memory_release) struct node *nodes = page_regrouped_nodes(selection, false);
	AUTO(lifetimes_deinit) struct lifetimes lifetimes;
	struct selection by_function = *selection;
	struct json *json = &page->json;
	struct error ignored;

	by_function.nodes = nodes;
	if (!lifetimes_init(&lifetimes, &by_function, &ignored))
		return;
	json_open_object(json, "lifetimes");
	json_integer(json, "freed", lifetimes.freed);
	json_integer(json, "live", lifetimes.live);
	json_integer(json, "median", lifetimes.median_ns);
	json_open_array(json, "buckets");
	for (size_t i = 0; i < PROFILE_LIFETIME_BUCKETS; i++)
		json_integer(json, NULL, lifetimes.all.counts[i]);
	json_close_array(json);
	write_lifetime_rows(page, selection, &lifetimes);
	json_close_object(json);
}

void page_write_memory(struct page *page, const struct selection *selection)
{
	write_leaks(&page->json, selection);
	write_resident(page, selection);
	write_lifetimes(page, selection);
}

static void pack_history_row(struct page *page, int64_t stack, const int64_t *live, size_t moments,
			     size_t stride)
{
	page_spend(page, moments);
	page_pack(page, stack);
	for (size_t i = 0; i < moments; i++)
		page_pack(page, live[i * stride]);
}

static void write_history_rows(struct page *page, const struct selection *selection,
			       const struct history *history, const uint32_t *stacks)
{
	const size_t moments = history->moment_count;
	AUTO(memory_release) int64_t *rest = NEW_ARRAY(int64_t, moments);
	size_t count = 0;

	page_start_numbers(page);
	for (size_t stack = 0; stack <= selection->stack_count; stack++) {
		if (history->columns[stack] == NO_INDEX)
			continue;
		const int64_t *live = &history->live[history->columns[stack]];

		if (stack < selection->stack_count && stacks[stack] != 0 &&
		    count < MOST_HISTORY_ROWS) {
			pack_history_row(page, stacks[stack] - 1, live, moments,
					 history->column_count);
			count++;
			continue;
		}
		for (size_t i = 0; i < moments; i++)
			rest[i] = value_add(rest[i], live[i * history->column_count]);
	}
	pack_history_row(page, -1, rest, moments, 1);
	json_integer(&page->json, "count", (int64_t)count + 1);
}

void page_write_history(struct page *page, const struct selection *selection,
			const uint32_t *stacks)
{
	AUTO(history_deinit) struct history history = {0};
	struct json *json = &page->json;

	/* The moments of two files have nothing to do with each other. */
	if (selection->metric != METRIC_GROWTH || selection->inputs->count > 1)
		return;
	const struct growth_period period = growth_period_of(selection, 0);

	history_init(&history, selection, 0);
	json_open_object(json, "history");
	json_integer(json, "judgedFrom", (int64_t)period.start_ns);
	json_integer(json, "judgedTo", (int64_t)period.end_ns);
	json_integer(json, "restRose", period.rest);
	json_open_array(json, "moments");
	for (size_t i = 0; i < history.moment_count; i++)
		json_integer(json, NULL, (int64_t)history.ns[i]);
	json_close_array(json);
	write_history_rows(page, selection, &history, stacks);
	json_close_object(json);
}
