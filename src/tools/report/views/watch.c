/* --watch: reads a run in progress again and again, and shows what changes. */
#include "os/syscall.h"
#include "query/select.h"
#include "query/table.h"
#include "report/view.h"
#include "report/views/watch_screen.h"
#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

#define PERIOD_MS 1000
/* A large profile is read less often, so that most of a core stays with the program. */
#define REST_PER_READING 3

/* Every metric's figures at one time, kept by name, which outlasts a reload. */
struct watch_snapshot {
	int64_t at_ms;
	int64_t totals[METRIC_LIMIT];
	struct map index_of_name;
	int64_t (*flat)[METRIC_LIMIT];
};

struct watch {
	struct inputs *inputs;
	struct filter filter;
	struct selection selection;
	struct string_table names;
	struct watch_snapshot earlier, latest; /* `earlier` is zeroed until there have been two */
	struct watch_picture picture;
	int64_t due_ms;
};

static int64_t now_ms(void)
{
	return (int64_t)(sys_clock_ns(CLOCK_MONOTONIC) / 1000000);
}

static void snapshot_deinit(struct watch_snapshot *snapshot)
{
	map_deinit(&snapshot->index_of_name);
	free(snapshot->flat);
	*snapshot = (struct watch_snapshot){0};
}

static void watch_deinit(struct watch *watch)
{
	selection_deinit(&watch->selection);
	snapshot_deinit(&watch->earlier);
	snapshot_deinit(&watch->latest);
	string_table_deinit(&watch->names);
	free(watch->picture.rows);
}

static uintptr_t key_of(struct watch *watch, uint32_t frame)
{
	return (uintptr_t)string_intern(&watch->names, watch->selection.frames[frame].label);
}

static void take_reading(struct watch *watch, int64_t at_ms)
{
	const struct selection *selection = &watch->selection;
	struct watch_snapshot *snapshot = &watch->latest;

	snapshot_deinit(&watch->earlier);
	watch->earlier = *snapshot;
	*snapshot = (struct watch_snapshot){.at_ms = at_ms};
	memcpy(snapshot->totals, selection->totals, sizeof(snapshot->totals));
	snapshot->flat = memory_new(selection->frame_count, sizeof(*snapshot->flat));
	for (uint32_t frame = 0; frame < selection->frame_count; frame++)
		map_intern(&snapshot->index_of_name, key_of(watch, frame), 0, frame);
	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++) {
		const int64_t *values = selection->values[metric];

		for (uint32_t i = 0; values != NULL && i < selection->stack_count; i++) {
			uint32_t frame =
				selection->nodes[selection->stacks[i].end[END_AT_FLAT]].frame;

			snapshot->flat[frame][metric] =
				value_add(snapshot->flat[frame][metric], values[i]);
		}
	}
}

static int64_t rate_of(const struct watch *watch, int64_t now, int64_t before)
{
	int64_t elapsed_ms = MAX_OF(watch->latest.at_ms - watch->earlier.at_ms, 1);

	if (watch->earlier.flat == NULL || !watch->inputs->running)
		return 0;
	return (int64_t)((__int128)value_subtract(now, before) * 1000 / elapsed_ms);
}

static int in_order(const void *left, const void *right, void *order_pointer)
{
	const struct watch_row *a = left, *b = right;
	const enum watch_order orders[] = {*(enum watch_order *)order_pointer, WATCH_BY_FLAT,
					   WATCH_BY_CUM};

	for (size_t i = 0; i < COUNT_OF(orders); i++) {
		int order = ORDER_OF(value_magnitude(b->values[orders[i]]),
				     value_magnitude(a->values[orders[i]]));

		if (order != 0)
			return order;
	}
	return strcmp(a->name, b->name);
}

static void make_picture(struct watch *watch)
{
	const struct selection *selection = &watch->selection;
	struct watch_picture *picture = &watch->picture;
	AUTO(table_deinit) struct table table;

	for (enum metric metric = 0; metric < METRIC_LIMIT; metric++)
		picture->rates[metric] =
			rate_of(watch, watch->latest.totals[metric], watch->earlier.totals[metric]);
	table_init(&table, selection, (struct table_request){.metric = selection->metric});
	free(picture->rows);
	picture->rows = NEW_ARRAY(struct watch_row, table.row_count);
	picture->row_count = table.row_count;
	for (size_t i = 0; i < table.row_count; i++) {
		const struct row *row = &table.rows[i];
		uint32_t was = map_get(&watch->earlier.index_of_name, key_of(watch, row->frame), 0);
		int64_t before =
			was != MAP_ABSENT ? watch->earlier.flat[was][selection->metric] : 0;

		picture->rows[i] = (struct watch_row){
			selection->frames[row->frame].label,
			{row->flat, rate_of(watch, row->flat, before), row->cum},
		};
	}
	qsort_r(picture->rows, picture->row_count, sizeof(*picture->rows), in_order,
		&picture->order);
}

/* Leaves the selection as it was if the filter cannot be applied. */
static bool reselect(struct watch *watch, const struct filter *filter, struct error *err)
{
	struct selection fresh;

	if (!selection_init(&fresh, watch->inputs, filter, err))
		return false;
	selection_deinit(&watch->selection);
	watch->selection = fresh;
	watch->filter = *filter;
	return true;
}

static bool read_again(struct watch *watch, struct error *err)
{
	const char *series = string_intern(&watch->names, watch->selection.series->name);
	int64_t start_ms = now_ms();

	watch->picture.problem.text[0] = '\0';
	/* A file that was removed or replaced leaves the last figures on the screen. */
	if (inputs_reload(watch->inputs, &watch->picture.problem)) {
		if (!reselect(watch, &watch->filter, err))
			return false;
		/* The default series changes when a preferred one first appears. */
		if (strcmp(series, watch->selection.series->name) != 0)
			snapshot_deinit(&watch->latest);
		take_reading(watch, start_ms);
		make_picture(watch);
	}
	watch->due_ms =
		MAX_OF(start_ms + PERIOD_MS, now_ms() + REST_PER_READING * (now_ms() - start_ms));
	return true;
}

/* Selects again without reloading the profile. */
static void change_filter(struct watch *watch, const struct filter *filter)
{
	int64_t at_ms = watch->latest.at_ms;

	if (!reselect(watch, filter, &watch->picture.problem))
		return;
	snapshot_deinit(&watch->latest);
	take_reading(watch, at_ms);
}

static void next_metric(struct watch *watch)
{
	struct selection *selection = &watch->selection;
	struct filter filter = watch->filter;

	filter.series = string_intern(&watch->names, selection->series->name);
	filter.metric = selection->metric;
	do
		filter.metric = (filter.metric + 1) % METRIC_LIMIT;
	while (selection->values[filter.metric] == NULL || filter.metric >= METRIC_RETAINED);
	if (selection_holds_metric(selection, filter.metric)) {
		/* This keeps the rates. */
		selection->metric = filter.metric;
		watch->filter = filter;
	} else {
		change_filter(watch, &filter);
	}
}

static void next_series(struct watch *watch)
{
	const struct inputs *inputs = watch->inputs;
	size_t next = (size_t)(watch->selection.series - inputs->series) + 1;
	const char *name = inputs->series[next % inputs->series_count].name;
	const struct filter filter =
		filter_for_series(&watch->filter, string_intern(&watch->names, name));

	if (inputs->series_count > 1)
		change_filter(watch, &filter);
}

static void obey(struct watch *watch, enum watch_command command)
{
	if (command == WATCH_NEXT_METRIC)
		next_metric(watch);
	else if (command == WATCH_NEXT_SERIES)
		next_series(watch);
	else if (command == WATCH_NEXT_ORDER)
		watch->picture.order = (watch->picture.order + 1) % WATCH_ORDERS;
	else if (command == WATCH_PAUSE)
		watch->picture.paused = !watch->picture.paused;
	if (command != WATCH_REDRAW)
		make_picture(watch);
}

static bool write_watch(const struct view_call *call, struct error *err)
{
	AUTO(watch_deinit) struct watch watch = {.inputs = call->inputs};
	AUTO(watch_screen_deinit) struct watch_screen screen = {0};

	watch.picture.selection = &watch.selection;
	watch.picture.order = call->settings.cum ? WATCH_BY_CUM : WATCH_BY_FLAT;
	if (!reselect(&watch, &call->selection->filter, err) || !watch_screen_init(&screen, err))
		return false;
	/* Naming may have taken long, so the first rate comes from two later snapshots. */
	make_picture(&watch);
	for (;;) {
		bool follows = watch.inputs->running && !watch.picture.paused;

		if (follows && now_ms() >= watch.due_ms && !read_again(&watch, err))
			return false;
		watch_screen_draw(&screen, &watch.picture);
		int64_t wait_ms = follows ? MAX_OF(watch.due_ms - now_ms(), 0) : PERIOD_MS;
		enum watch_command command = watch_screen_wait(&screen, (int)wait_ms);

		if (command == WATCH_QUIT)
			return true;
		obey(&watch, command);
	}
}

const struct view watch_view = {
	.name = "watch",
	.flags = VIEW_SCREEN | VIEW_WARNS,
	.write = write_watch,
};
