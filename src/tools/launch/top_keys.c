#include "launch/top_keys.h"

#include "launch/messages.h"
#include "util/terminal.h"
#include "util/xalloc.h"

#define TOP_KEYS 3
#define KEY_COLUMNS 100

struct key_figure {
	const char *key;
	int64_t value;
};

bool top_keys_are_wanted(const struct profile *profile)
{
	for (size_t i = 0; i < profile->probe_count; i++)
		if (profile->probes[i].series == 0 && profile->probes[i].clauses[0] != '\0' &&
		    (profile->probes[i].flags & PROFILE_PROBE_KEYED))
			return true;
	return false;
}

static enum metric metric_for(const struct series *series)
{
	if (series->holds_descriptors)
		return METRIC_LIVE_COUNT;
	if (series_lacks(series, METRIC_PEAK) == NULL)
		return METRIC_PEAK;
	return series_lacks(series, METRIC_BYTES) == NULL ? METRIC_BYTES : METRIC_COUNT;
}

static int compare_figures(const void *left, const void *right)
{
	return ORDER_OF(((const struct key_figure *)right)->value,
			((const struct key_figure *)left)->value);
}

void top_keys_print(const struct profile *profile)
{
	const struct series *series = &profile->series[0];
	const enum metric metric = metric_for(series);
	AUTO(memory_release)
	struct key_figure *figures = NEW_ARRAY(struct key_figure, profile->key_count);
	AUTO(map_deinit) struct map first_with_text = {0};
	struct entry_cursor cursor = {0};
	struct entry entry;

	while (profile_next_entry(profile, &cursor, &entry)) {
		if (entry.key == NO_INDEX || profile->probes[entry.probe].series != 0)
			continue;
		const char *key = profile->keys[entry.key];
		struct key_figure *figure =
			&figures[map_intern(&first_with_text, (uintptr_t)key, 0, entry.key)];

		*figure = (struct key_figure){key, value_add(figure->value, entry.values[metric])};
	}
	memory_sort(figures, profile->key_count, sizeof(*figures), compare_figures);
	for (size_t i = 0; i < MIN_OF(profile->key_count, TOP_KEYS) && figures[i].value > 0; i++) {
		const int64_t value = figures[i].value;
		AUTO(memory_release) char *key = terminal_shorten(figures[i].key, KEY_COLUMNS);
		AUTO(memory_release)
		char *figure =
			memory_format("%s%s", series->estimated ? "~" : "",
				      metric_unit(metric) == UNIT_COUNT ? figure_grouped(value).text
									: figure_bytes(value).text);

		if (i == 0)
			print_message("by key, in %s:", metric_name(metric));
		print_continuation("%13s %6s  [key %s]", figure,
				   figure_percent(value, series->totals[metric]).text, key);
	}
}
