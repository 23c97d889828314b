/* One series of the page's data: see page_data.h. */
#include "query/callee_totals.h"
#include "query/select.h"
#include "query/table.h"
#include "query/timeline_buckets.h"
#include "report/export/export.h"
#include "report/export/flame_tree.h"
#include "report/export/page_data.h"
#include "util/xalloc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Boxes in each flame graph of all threads; and what single threads share, with a floor. */
#define MAX_BOXES 8000
#define FEWEST_THREAD_BOXES 500
#define MAX_THREADS 32
#define TIMELINE_STEPS 100

struct series_writer {
	struct page *page;
	struct json *json;
	const struct selection *selection;
	uint32_t *names; /* by frame: the page's index, or 0 until it has one */
	size_t most_boxes;
};

static uint32_t add_name(struct page *page, const struct selection *selection,
			 const struct frame *frame)
{
	const char *module = selection->functions[frame->function].module;
	uintptr_t key = (uintptr_t)string_intern(&page->texts, frame->label);
	uint32_t fresh = (uint32_t)page->name_count;
	uint32_t index = map_intern(&page->known_names, key, 0, fresh);

	if (index != fresh)
		return index;
	AUTO(memory_release)
	char *place = memory_format("%s%s%s", frame->file, *frame->file && *module ? " in " : "",
				    basename(module));

	APPEND(page->names, page->name_count) =
		(struct page_name){page_text(page, frame->label), page_text(page, place)};
	return index;
}

static void write_name(const struct series_writer *writer, uint32_t frame)
{
	if (frame != NO_INDEX && writer->names[frame] == 0)
		writer->names[frame] = add_name(writer->page, writer->selection,
						&writer->selection->frames[frame]);
	json_integer(writer->json, NULL, frame != NO_INDEX ? writer->names[frame] : 0);
}

/* Rows of parent, name, now; with a base also base, width. */
static void write_tree(const struct series_writer *writer, const char *key, enum metric metric,
		       enum flame_direction direction)
{
	AUTO(flame_tree_deinit) struct flame_tree tree;
	struct json *json = writer->json;

	flame_tree_init(&tree, writer->selection, metric, direction, writer->most_boxes);
	json_open_object(json, key);
	json_integer(json, "folded", (int64_t)tree.folded);
	json_integer(json, "widestFolded", tree.widest_folded);
	json_open_array(json, "boxes");
	for (const struct flame_box *box = tree.boxes; box < tree.boxes + tree.count; box++) {
		json_integer(json, NULL, box->parent);
		write_name(writer, box->frame);
		json_integer(json, NULL, box->now);
		if (writer->selection->inputs->has_base) {
			json_integer(json, NULL, box->base);
			json_integer(json, NULL, box->width);
		}
	}
	json_close_array(json);
	json_close_object(json);
}

/* Rows of name, flat, cum; and of caller, callee, value, on to the probed function as in --peek. */
static void write_table(const struct series_writer *writer, const char *key,
			const struct selection *selection, enum metric metric)
{
	AUTO(table_deinit) struct table table;
	AUTO(table_deinit) struct table whole;
	struct json *json = writer->json;

	table_init(&table, selection, (struct table_request){.metric = metric});
	table_init(&whole, selection,
		   (struct table_request){.metric = metric, .end = END_AT_PROBE, .edges = true});
	json_open_object(json, key);
	json_open_array(json, "functions");
	for (size_t i = 0; i < table.row_count; i++) {
		write_name(writer, table.rows[i].frame);
		json_integer(json, NULL, table.rows[i].flat);
		json_integer(json, NULL, table.rows[i].cum);
	}
	json_close_array(json);
	json_open_array(json, "edges");
	for (size_t i = 0; i < whole.edge_count; i++) {
		write_name(writer, whole.edges[i].caller);
		write_name(writer, whole.edges[i].callee);
		json_integer(json, NULL, whole.edges[i].value);
	}
	json_close_array(json);
	json_close_object(json);
}

/* Rows of name, times called. */
static void write_called(const struct series_writer *writer)
{
	AUTO(memory_release)
	struct callee_totals *called = callee_totals_by_frame(writer->selection, ROOT_NODE);

	json_open_array(writer->json, "called");
	for (uint32_t frame = 0; frame < writer->selection->frame_count; frame++) {
		if (called[frame].count == 0)
			continue;
		write_name(writer, frame);
		json_integer(writer->json, NULL, called[frame].count);
	}
	json_close_array(writer->json);
}

static void write_metric(struct page *page, const struct selection *selection, enum metric metric,
			 size_t most_boxes)
{
	AUTO(memory_release) uint32_t *names = NEW_ARRAY(uint32_t, selection->frame_count);
	const struct series_writer *writer =
		&(struct series_writer){page, &page->json, selection, names, most_boxes};
	int64_t base = selection->base_totals[metric];
	struct json *json = writer->json;

	json_open_object(json, NULL);
	json_text(json, "name", metric_name(metric));
	json_text(json, "title", export_metric_title(selection->series, metric));
	json_text(json, "unit", export_unit_name(metric));
	json_integer(json, "now", value_add(selection->totals[metric], base));
	json_integer(json, "base", base);
	write_tree(writer, "topDown", metric, FLAME_TOP_DOWN);
	write_tree(writer, "bottomUp", metric, FLAME_BOTTOM_UP);
	write_table(writer, "table", selection, metric);
	if (selection->inputs->has_base) {
		struct selection base_alone = *selection;

		base_alone.values[metric] = selection->base_values[metric];
		write_table(writer, "baseTable", &base_alone, metric);
	}
	if (selection->series->every_function)
		write_called(writer);
	json_open_array(json, "sizes");
	for (size_t i = 0; i < SIZE_CLASSES && selection->series->kind == SERIES_HEAP; i++)
		json_integer(json, NULL, selection->sizes[i][metric]);
	json_close_array(json);
	json_close_object(json);
}

static void write_thread(struct page *page, const struct selection *selection, const char *name,
			 size_t most_boxes)
{
	json_open_object(&page->json, NULL);
	json_text(&page->json, "name", name);
	json_open_array(&page->json, "metrics");
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++) {
		AUTO(selection_deinit) struct selection own = {0};
		struct filter filter = selection->filter;
		struct error ignored;

		filter.series = selection->series->name;
		filter.metric = metric;
		if (selection_holds_metric(selection, metric))
			write_metric(page, selection, metric, most_boxes);
		else if (selection->values[metric] != NULL &&
			 selection_init(&own, selection->inputs, &filter, &ignored))
			write_metric(page, &own, metric, most_boxes);
	}
	json_close_array(&page->json);
	json_close_object(&page->json);
}

/* ---- Single threads ---- */

struct choice {
	const char *name;
	const char *filter; /* as for --thread */
	uint64_t weight;
};

struct choices {
	struct choice *items;
	size_t count;
	struct map known;
};

/* Against a base a thread goes by its name, since ids differ from run to run. */
static void add_choice(struct choices *choices, struct string_table *strings,
		       const struct thread *thread, bool by_name, uint64_t weight)
{
	struct choice choice = {.name = thread->name};

	choice.filter = by_name ? string_intern(strings, thread->name)
				: string_format(strings, "%" PRIu32, thread->tid);
	if (!by_name && thread->tid != 0)
		choice.name = string_format(strings, "%s (%s)", thread->name, choice.filter);
	uint32_t fresh = (uint32_t)choices->count;
	uint32_t index = map_intern(&choices->known, (uintptr_t)choice.filter, 0, fresh);

	if (index == fresh)
		APPEND(choices->items, choices->count) = choice;
	choices->items[index].name = choice.name; /* after an exec, the later program's */
	choices->items[index].weight += weight;
}

static void add_choices(struct choices *choices, struct string_table *strings,
			const struct selection *selection, const struct profile *profile)
{
	AUTO(memory_release) uint64_t *weights = NEW_ARRAY(uint64_t, profile->thread_count);
	struct entry_cursor cursor = {0};
	struct entry entry;

	while (profile_next_entry(profile, &cursor, &entry)) {
		uint32_t series = profile->probes[entry.probe].series;

		if (entry.thread != NO_INDEX && series != NO_INDEX && !entry.is_exact_total &&
		    strcmp(profile->series[series].name, selection->series->name) == 0)
			weights[entry.thread] += (uint64_t)entry.values[METRIC_COUNT] +
						 (uint64_t)entry.values[METRIC_SAMPLES];
	}
	for (size_t i = 0; i < profile->thread_count; i++) {
		const struct thread *thread = &profile->threads[i];

		if (weights[i] != 0 &&
		    filter_keeps_process(&selection->filter, &profile->processes[thread->process]))
			add_choice(choices, strings, thread, selection->inputs->has_base,
				   weights[i]);
	}
}

static int by_weight(const void *left, const void *right)
{
	const struct choice *a = left, *b = right;

	return a->weight != b->weight ? ORDER_OF(b->weight, a->weight) : strcmp(a->name, b->name);
}

/* Returns how many were left out. */
static size_t write_single_threads(struct page *page, const struct selection *all)
{
	struct choices choices = {0};

	for (size_t i = 0; i < all->inputs->count; i++)
		add_choices(&choices, &page->texts, all, &all->inputs->files[i].profile);
	memory_sort(choices.items, choices.count, sizeof(*choices.items), by_weight);
	size_t shown = MIN_OF(choices.count, MAX_THREADS);

	for (size_t i = 0; i < shown && shown > 1; i++) {
		struct filter filter = all->filter;
		struct selection selection;
		struct error ignored;

		filter.thread = choices.items[i].filter;
		if (!selection_init(&selection, all->inputs, &filter, &ignored))
			continue;
		if (selection.stack_count != 0)
			write_thread(page, &selection, choices.items[i].name,
				     MAX_OF(MAX_BOXES / shown, FEWEST_THREAD_BOXES));
		selection_deinit(&selection);
	}
	free(choices.items);
	map_deinit(&choices.known);
	return choices.count - shown;
}

/* ---- The timeline ---- */

/* Rows of end, live, rss, count, bytes. */
static void write_steps(struct json *json, const char *key, const struct selection *selection,
			bool of_base)
{
	struct timeline_bucket steps[TIMELINE_STEPS];
	uint64_t span_ns = timeline_span(selection, of_base);

	json_open_array(json, key);
	timeline_fill(steps, TIMELINE_STEPS, span_ns, selection, of_base);
	for (size_t i = 0; i < TIMELINE_STEPS && span_ns != 0; i++) {
		json_integer(json, NULL, (int64_t)steps[i].end_ns);
		json_integer(json, NULL, steps[i].live);
		json_integer(json, NULL, steps[i].rss);
		json_integer(json, NULL, steps[i].count);
		json_integer(json, NULL, steps[i].bytes);
	}
	json_close_array(json);
}

void page_write_series(struct page *page, const struct selection *selection)
{
	const struct series *series = selection->series;
	bool has_thread = selection->filter.thread != NULL;
	struct json *json = &page->json;

	json_open_object(json, NULL);
	json_text(json, "name", page_text(page, series->name));
	json_text(json, "metric", metric_name(selection->metric));
	json_boolean(json, "isHeap", series->kind == SERIES_HEAP);

	json_boolean(json, "estimated", selection->estimated);
	json_integer(json, "peaks", series->processes);
	json_integer(json, "peakSlack", (int64_t)series->peak_slack);
	json_text(json, "lacksLive", series_lacks(series, METRIC_LIVE));
	write_steps(json, "steps", selection, false);
	write_steps(json, "baseSteps", selection, true);
	json_open_array(json, "threads");
	write_thread(page, selection, has_thread ? "as filtered" : "all", MAX_BOXES);
	size_t left_out = has_thread ? 0 : write_single_threads(page, selection);

	json_close_array(json);
	json_integer(json, "threadsLeftOut", (int64_t)left_out);
	json_close_object(json);
}
