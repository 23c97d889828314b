#include "reader/labels.h"

#include "util/xalloc.h"

#include <inttypes.h>
#include <string.h>

static const char *const special_keys[FIRST_RECORDED_KEY] = {
	[KEY_OTHER] = "other",
	[KEY_UNREADABLE] = "unreadable",
};

static void add_special_keys(struct profile *profile)
{
	while (profile->key_count < FIRST_RECORDED_KEY) {
		const char *text = special_keys[profile->key_count];

		APPEND(profile->keys, profile->key_count) = text;
	}
}

/* A string must not pass for one of our own keys, nor be invisible. */
static bool needs_quotes(const char *text)
{
	for (size_t i = 0; i < COUNT_OF(special_keys); i++)
		if (strcmp(text, special_keys[i]) == 0)
			return true;
	return text[0] == '\0' || strcmp(text, NO_KEY_NAME) == 0;
}

size_t labels_add_key(struct profile *profile, const struct profile_key *record, const char *text)
{
	struct string_table *texts = &profile->texts;
	const char *key;

	if (record->kind == PROFILE_KEY_TEXT)
		key = string_format(texts, needs_quotes(text) ? "\"%s\"" : "%.1000s", text);
	else if (record->kind == PROFILE_KEY_HEX)
		key = string_format(texts, "0x%" PRIx64, (uint64_t)record->number);
	else
		key = string_format(texts, "%" PRId64, (int64_t)record->number);
	add_special_keys(profile);
	APPEND(profile->keys, profile->key_count) = key;
	return profile->key_count - 1;
}

bool labels_note_node(struct profile *profile, uint32_t node, profile_ref site)
{
	struct profile_index *index = profile->index;
	const uint32_t key = record_index(index, PROFILE_RECORD_KEY, site);

	if (key == NO_INDEX && (site == 0 || site > PROFILE_LABEL_UNDECIDED))
		return false;
	if (index->labels == NULL)
		index->labels = NEW_ARRAY(uint32_t, profile->node_count);
	add_special_keys(profile);
	index->labels[node] = key != NO_INDEX ? PROFILE_LABEL_LIMIT + key : site;
	return true;
}

enum profile_label labels_take(const struct profile *profile, struct entry *entry)
{
	const uint32_t *labels = profile->index->labels;
	enum profile_label kind = 0;

	for (; labels[entry->node] != 0; entry->node = profile_node(profile, entry->node).parent) {
		const uint32_t label = labels[entry->node];

		if (label >= PROFILE_LABEL_LIMIT)
			entry->key = label - PROFILE_LABEL_LIMIT;
		else if (label == PROFILE_LABEL_OTHER_KEY)
			entry->key = KEY_OTHER;
		else if (label == PROFILE_LABEL_UNREADABLE)
			entry->key = KEY_UNREADABLE;
		else if (label != PROFILE_LABEL_NO_KEY)
			kind = label;
	}
	return kind;
}

void labels_fill(const struct probe *probe, enum profile_label label, struct entry *entry)
{
	const bool is_sampled = (probe->flags & PROFILE_PROBE_SAMPLED) != 0;

	entry->is_exact_total =
		label == PROFILE_LABEL_SUM && is_sampled && entry->node == TOP_NO_STACK;
	entry->is_estimate = label == PROFILE_LABEL_SUM && is_sampled && !entry->is_exact_total;
	entry->is_uncounted = label != PROFILE_LABEL_SUM;
	if (label == PROFILE_LABEL_SUM)
		entry->values[METRIC_BYTES] = entry->hits;
	entry->uncounted = (struct uncounted_calls){
		.passed_over = label == PROFILE_LABEL_PASSED_OVER ? entry->hits : 0,
		.undecided = label == PROFILE_LABEL_UNDECIDED ? entry->hits : 0,
	};
	entry->hits = 0;
}

static const char *hits_noun(int64_t count)
{
	return count == 1 ? "hit" : "hits";
}

static bool user_gave_conditions(const struct options *options)
{
	for (size_t i = 0; i < options->rule_count; i++)
		if (options->rules[i].shipped_set == NULL && options->rules[i].clauses != NULL &&
		    options->rules[i].clauses->condition_count > 0)
			return true;
	return false;
}

void labels_explain(struct profile *profile)
{
	const int64_t unreadable = profile->special_key_hits[KEY_UNREADABLE];
	const int64_t others = profile->special_key_hits[KEY_OTHER];
	int64_t undecided = 0;

	for (size_t i = 0; i < profile->series_count; i++) {
		undecided = value_add(undecided, profile->series[i].uncounted.undecided);
		/* A shipped set's conditions only tell a function's cases apart. */
		if (!user_gave_conditions(&profile->options))
			profile->series[i].uncounted.passed_over = 0;
	}
	if (unreadable != 0)
		profile_add_note(profile, PROFILE_NOTE_WARNING,
				 "a load or a string of a SPEC had a bad address in %s %s, counted "
				 "under [key unreadable]; if some calls pass null, leave them out "
				 "as in if=arg1!=0",
				 figure_grouped(unreadable).text, hits_noun(unreadable));
	if (others != 0)
		profile_add_note(
			profile, PROFILE_NOTE_WARNING,
			"a probe keeps its first %s keys, so [key other] has %s %s; narrow "
			"it with if=",
			figure_grouped(PROFILE_MAX_KEYS).text, figure_grouped(others).text,
			hits_noun(others));
	if (undecided != 0 && !profile->running)
		profile_add_note(profile, PROFILE_NOTE_MISSING,
				 "%s %s not counted: if= or key= needs the result or the time, and "
				 "no return was seen",
				 figure_grouped(undecided).text,
				 undecided == 1 ? "call is" : "calls are");
}
