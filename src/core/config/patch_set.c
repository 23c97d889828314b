#include "config/patch_set.h"

#include <string.h>

#include "base/ascii.h"
#include "config/spec.h"

#define DEFAULT_HEAP "custom"
#define RULE_WORDS "alloc, realloc, free, reset, wrapper or func"
#define LONGEST_HEAP_NAME 63
/* Enough for --objects. Room that is not used is never touched. */
#define FIRST_RULE_CAPACITY 320

struct reading {
	struct options *options;
	const struct shipped_set *set; /* NULL for the user's */
	struct span heap;
	const char *module_symbol; /* of the last `where` line */
	bool says_something;
	/* The fields of a shipped set's latest rules that were parsed in full. */
	struct {
		struct span fields;
		size_t rule;
	} models[16];
	size_t model_count;
};

static bool check_heap_name(struct span name, struct error *err)
{
	static const char *const other_series[] = {"calls", "cpu", "wall", "manual"};
	bool is_good = name.length > 0 && name.length <= LONGEST_HEAP_NAME;

	for (size_t i = 0; i < COUNT_OF(other_series); i++)
		if (span_is(name, other_series[i]))
			return fail(err,
				    "'%s' names another series in reports: call the heap something "
				    "else",
				    other_series[i]);
	for (size_t i = 0; i < name.length && is_good; i++)
		is_good = ascii_is_word(name.start[i]) || name.start[i] == '-' ||
			  name.start[i] == '.';
	return is_good ||
	       fail(err, "expected a heap's name of 1 to %d letters, digits and _-., not '%.*s'",
		    LONGEST_HEAP_NAME, SPAN_SHOWN(name));
}

static bool find_heap(struct options *options, struct span name, size_t *index, struct error *err)
{
	for (*index = 0; *index < options->heap_count; ++*index)
		if (span_is(name, options->heaps[*index].name))
			return true;
	if (!check_heap_name(name, err))
		return false;
	if (options->heap_count == OPTIONS_MAX_HEAPS)
		return fail(err, "'%.*s' is one heap too many: the limit is %d", SPAN_SHOWN(name),
			    OPTIONS_MAX_HEAPS);

	char *copy = arena_text(&options->arena, name.start, name.length);

	if (copy == NULL)
		return fail(err, "out of memory");
	for (char *at = copy; *at != '\0'; at++)
		*at = ascii_lower(*at);
	options->heaps[options->heap_count++].name = copy;
	return true;
}

static bool make_room(struct options *options, struct error *err)
{
	if (options->rule_count < options->rule_capacity)
		return true;
	if (options->rule_count >= OPTIONS_MAX_PROBES)
		return fail(err, "too many rules: the limit is %d", OPTIONS_MAX_PROBES);

	const size_t capacity =
		MIN_OF(MAX_OF(4 * options->rule_capacity, FIRST_RULE_CAPACITY), OPTIONS_MAX_PROBES);
	struct rule *rules = arena_alloc(&options->arena, capacity * sizeof(*rules));

	if (rules == NULL)
		return fail(err, "out of memory");
	if (options->rule_count > 0)
		memcpy(rules, options->rules, options->rule_count * sizeof(*rules));
	options->rules = rules;
	options->rule_capacity = capacity;
	return true;
}

/* A heap's bytes are its sizes, and its keys are its blocks'. Other figures are about the calls. */
static bool asks_about_calls(const struct rule *rule)
{
	return rule_has_heap(rule->kind) && rule->clauses != NULL &&
	       (rule->clauses->sum.kind != OPERAND_NONE ||
		(rule->clauses->key_kind != KEY_NONE && !rule_allocates(rule->kind)));
}

static bool add_func_twin(struct options *options, struct rule rule, struct error *err)
{
	if (!make_room(options, err))
		return false;
	rule.kind = RULE_FUNC;
	rule.optional = true;
	options->rules[options->rule_count++] = rule;
	return true;
}

static bool add_rule(const struct reading *reading, enum rule_kind kind, bool optional,
		     struct span spec, struct error *err)
{
	struct options *options = reading->options;
	struct span heap = reading->heap;
	struct rule rule = {
		.kind = kind,
		.shipped_set = reading->set != NULL ? reading->set->name : NULL,
		.module_symbol = reading->module_symbol,
		.optional = optional || reading->set != NULL || kind == RULE_WRAPPER,
	};

	if (!spec_parse(&rule, &heap, spec, &options->arena, err) ||
	    (rule_has_heap(kind) && !find_heap(options, heap, &rule.heap, err)) ||
	    !make_room(options, err))
		return false;
	options->rules[options->rule_count++] = rule;
	return !asks_about_calls(&rule) || add_func_twin(options, rule, err);
}

static const struct rule *find_model(const struct reading *reading, enum rule_kind kind,
				     struct span fields)
{
	for (size_t i = 0; i < MIN_OF(reading->model_count, COUNT_OF(reading->models)); i++) {
		const struct span known = reading->models[i].fields;
		const struct rule *rule = &reading->options->rules[reading->models[i].rule];

		if (known.length == fields.length && rule->kind == kind &&
		    memcmp(known.start, fields.start, fields.length) == 0)
			return rule;
	}
	return NULL;
}

/* Every start reads hundreds of these, and most differ from an earlier one in the symbol alone. */
static bool add_shipped_rule(struct reading *reading, enum rule_kind kind, struct span spec,
			     struct error *err)
{
	struct options *options = reading->options;
	const size_t number = options->rule_count;
	struct span fields = span_trim(spec);
	const struct span symbol = span_take_identifier(&fields);

	if (!make_room(options, err))
		return false;
	const struct rule *model = kind != RULE_WRAPPER ? find_model(reading, kind, fields) : NULL;

	if (model != NULL) {
		struct rule *rule = &options->rules[options->rule_count++];

		*rule = *model;
		rule->pattern.name = arena_text(&options->arena, symbol.start, symbol.length);
		rule->pattern.text = rule->pattern.name;
		return rule->pattern.name != NULL || fail(err, "out of memory");
	}
	if (!add_rule(reading, kind, true, spec, err))
		return false;
	const struct rule *rule = &options->rules[number];

	if (rule->clauses == NULL && rule->pattern.kind == PATTERN_SYMBOL &&
	    span_is(symbol, rule->pattern.text)) {
		const size_t slot = reading->model_count++ % COUNT_OF(reading->models);

		reading->models[slot].fields = fields;
		reading->models[slot].rule = number;
	}
	return true;
}

bool rules_add_spec(struct options *options, enum rule_kind kind, struct span spec,
		    struct error *err)
{
	const struct reading reading = {.options = options, .heap = span_of(DEFAULT_HEAP)};

	return add_rule(&reading, kind, false, spec, err);
}

static bool read_heap(struct reading *reading, struct span rest, struct error *err)
{
	size_t index;

	reading->heap = span_take_word(&rest);
	rest = span_trim(rest);
	if (rest.length == 0)
		return check_heap_name(reading->heap, err);
	if (!span_is(rest, "collected") && !span_is(rest, "descriptors"))
		return fail(err,
			    "expected 'collected', 'descriptors' or nothing after the heap's name, "
			    "not '%.*s'",
			    SPAN_SHOWN(rest));
	if (!find_heap(reading->options, reading->heap, &index, err))
		return false;
	reading->options->heaps[index].collected |= span_is(rest, "collected");
	reading->options->heaps[index].holds_descriptors |= span_is(rest, "descriptors");
	return true;
}

static bool read_interior(const struct reading *reading, struct span rest, struct error *err)
{
	uint64_t bytes;
	size_t index;

	if (!span_to_size(rest, &bytes) || bytes > UINT16_MAX)
		return fail(err, "expected a size below 64K after 'interior', not '%.*s'",
			    SPAN_SHOWN(rest));
	if (!find_heap(reading->options, reading->heap, &index, err))
		return false;
	reading->options->heaps[index].interior = (uint16_t)bytes;
	return true;
}

static bool read_include(struct options *options, struct span name, struct error *err)
{
	const struct shipped_set *set = shipped_set_named(name);

	if (set == NULL)
		return fail(err, "expected a patch set that --patches=help lists, not '%.*s'",
			    SPAN_SHOWN(name));
	return rules_add_shipped(options, set, err);
}

static bool read_where(struct reading *reading, struct span rest, struct error *err)
{
	const struct span symbol = span_take_word(&rest);

	if (symbol.length == 0 || span_trim(rest).length > 0)
		return fail(err, "expected one exported symbol after 'where'");
	reading->module_symbol = arena_text(&reading->options->arena, symbol.start, symbol.length);
	return reading->module_symbol != NULL || fail(err, "out of memory");
}

static bool read_directive(struct reading *reading, struct span word, struct span rest,
			   struct error *err)
{
	/* Earlier rules may have had another heap, or another module. */
	reading->model_count = 0;
	if (word.length == 0 || span_is(word, "about") || span_is(word, "suggest") ||
	    span_is(word, "hint") || span_is(word, "caveat"))
		return true;
	reading->says_something = true;
	if (span_is(word, "heap"))
		return read_heap(reading, rest, err);
	if (span_is(word, "interior"))
		return read_interior(reading, span_trim(rest), err);
	if (span_is(word, "include"))
		return read_include(reading->options, span_trim(rest), err);
	if (reading->set != NULL && span_is(word, "where"))
		return read_where(reading, rest, err);
	return fail(err, "expected heap, interior, include, " RULE_WORDS ", not '%.*s'",
		    SPAN_SHOWN(word));
}

static bool read_line(struct reading *reading, struct span line, struct error *err)
{
	static const enum rule_kind kinds[] = {RULE_ALLOC, RULE_FREE,    RULE_REALLOC,
					       RULE_RESET, RULE_WRAPPER, RULE_FUNC};
	struct span word = span_take_word(&line);
	const bool optional = span_is(word, "optional");

	if (optional)
		word = span_take_word(&line);
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (!span_is(word, rule_kind_name(kinds[i])))
			continue;
		reading->says_something = true;
		return reading->set != NULL ? add_shipped_rule(reading, kinds[i], line, err)
					    : add_rule(reading, kinds[i], optional, line, err);
	}
	return optional ? fail(err, "expected " RULE_WORDS ", not '%.*s'", SPAN_SHOWN(word))
			: read_directive(reading, word, line, err);
}

/* A '#' inside a word is part of a name, as in {lambda()#1} or Shop#total. */
static struct span without_comment(struct span line)
{
	if (memchr(line.start, '#', line.length) == NULL)
		return line;
	for (size_t i = 0; i < line.length; i += MAX_OF(spec_quoted_length(line, i), 1))
		if (line.start[i] == '#' && (i == 0 || ascii_is_space(line.start[i - 1])))
			return (struct span){line.start, i};
	return line;
}

static bool read_lines(struct reading *reading, const char *path, struct span text,
		       struct error *err)
{
	reading->heap = span_of(DEFAULT_HEAP);
	for (size_t number = 1; text.length > 0; number++) {
		const struct span line = span_take_until(&text, '\n');

		if (line.length > PATTERN_MAX_BYTES)
			return fail(err,
				    "%s:%zu: a line of %zu bytes is too long: the limit is 64 KiB",
				    path, number, line.length);
		if (!read_line(reading, reading->set != NULL ? line : without_comment(line), err))
			return fail_within(err, "%s:%zu", path, number);
	}
	return true;
}

bool rules_add_file(struct options *options, const char *path, struct span text, struct error *err)
{
	struct reading reading = {.options = options};

	if (!read_lines(&reading, path, text, err))
		return false;
	return reading.says_something ||
	       fail(err, "%s names no function: expected lines such as 'alloc my_alloc size=arg1'",
		    path);
}

static uint64_t bit_of(const struct shipped_set *set)
{
	return (uint64_t)1 << (set - shipped_sets);
}

bool shipped_set_is_taken(const struct options *options, const struct shipped_set *set)
{
	return (options->sets_taken & bit_of(set)) != 0;
}

bool rules_add_shipped(struct options *options, const struct shipped_set *set, struct error *err)
{
	struct reading reading = {.options = options, .set = set};

	if (shipped_set_is_taken(options, set))
		return true;
	options->sets_taken |= bit_of(set);
	return read_lines(&reading, set->name, span_of(set->text), err);
}

const struct shipped_set *shipped_set_named(struct span name)
{
	for (size_t i = 0; i < shipped_set_count; i++)
		if (span_is(name, shipped_sets[i].name))
			return &shipped_sets[i];
	return NULL;
}

static bool take_line_of(struct span *text, const char *keyword, struct span *value)
{
	while (text->length > 0) {
		struct span line = span_take_until(text, '\n');

		if (span_is(span_take_word(&line), keyword)) {
			*value = span_trim(line);
			return true;
		}
	}
	return false;
}

struct span shipped_set_line(const struct shipped_set *set, const char *keyword)
{
	struct span text = span_of(set->text);
	struct span line = span_of("");

	(void)take_line_of(&text, keyword, &line);
	return line;
}

struct span shipped_set_about(const struct shipped_set *set)
{
	return shipped_set_line(set, "about");
}

bool shipped_set_next_suggestion(struct span *rest, struct span *pattern)
{
	return take_line_of(rest, "suggest", pattern);
}
