/* What the options imply, and which of them cannot combine. */
#include <string.h>

#include "config/heap_names.h"
#include "config/options.h"
#include "config/patch_set.h"

static bool counts_calls(const struct options *options)
{
	return options->calls || options_have_rule(options, RULE_FUNC);
}

static bool has_heap_rule(const struct options *options)
{
	for (size_t i = 0; i < options->rule_count; i++)
		if (rule_has_heap(options->rules[i].kind))
			return true;
	return false;
}

bool options_ask_for_something(const struct options *options)
{
	return options->objects || options->mmap || options->scan || options_use_timers(options) ||
	       counts_calls(options) || has_heap_rule(options);
}

static bool add_object_rules(struct options *options, struct error *err)
{
	static const char names[][12] = {"malloc", "jemalloc", "tcmalloc", "mimalloc"};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (!rules_add_shipped(options, shipped_set_named(span_of(names[i])), err))
			return false;
	/* It must not take the place of a heap that the user has named. */
	return options->heap_count == OPTIONS_MAX_HEAPS ||
	       rules_add_shipped(options, shipped_set_named(span_of("go")), err);
}

/* A free or a reset in a heap where nothing allocates is a mistake in the SPECs. */
static bool check_heaps(const struct options *options, struct error *err)
{
	bool allocates[OPTIONS_MAX_HEAPS] = {false};
	bool has_pools[OPTIONS_MAX_HEAPS] = {false};

	for (size_t i = 0; i < options->rule_count; i++) {
		const struct rule *rule = &options->rules[i];

		if (rule->kind == RULE_ALLOC || rule->kind == RULE_REALLOC) {
			allocates[rule->heap] = true;
			has_pools[rule->heap] |= rule->pool.kind != OPERAND_NONE;
		}
	}
	for (size_t i = 0; i < options->rule_count; i++) {
		const struct rule *rule = &options->rules[i];
		const char *heap = options->heaps[rule->heap].name;

		if (rule_has_heap(rule->kind) && !allocates[rule->heap])
			return fail(
				err,
				"%.200s frees blocks of the heap '%s', where nothing allocates: "
				"add --alloc, or choose another heap with heap=",
				rule->pattern.text, heap);
		if (rule->kind == RULE_RESET && rule->pool.kind != OPERAND_NONE &&
		    !has_pools[rule->heap])
			return fail(err,
				    "%.200s resets a pool, but no allocator of the heap '%s' names "
				    "one: add pool= there, or drop it here to reset the whole heap",
				    rule->pattern.text, heap);
	}
	return true;
}

/* Gives a rule clauses of its own, which the caller may change. NULL when there is no memory. */
static struct clauses *own_clauses(struct options *options, struct rule *rule)
{
	struct clauses *clauses = arena_alloc(&options->arena, sizeof(*clauses));

	if (clauses != NULL) {
		*clauses = rule->clauses != NULL ? *rule->clauses : (struct clauses){.text = ""};
		rule->clauses = clauses;
	}
	return clauses;
}

/* What one rule's key= or if=, or a heap of descriptors, means for the heap's other rules. */
static bool spread_clauses(struct options *options, struct error *err)
{
	struct rule *const end = options->rules + options->rule_count;
	bool has_keys[OPTIONS_MAX_HEAPS] = {false};

	for (const struct rule *rule = options->rules; rule < end; rule++) {
		if (!rule_allocates(rule->kind) || rule->clauses == NULL)
			continue;
		has_keys[rule->heap] |= rule->clauses->key_kind != KEY_NONE;
		/* In the sets of --objects, a condition only tells which calls allocate. */
		if (rule->shipped_set == NULL ||
		    strcmp(options->heaps[rule->heap].name, MALLOC_HEAP) != 0)
			options->heaps[rule->heap].is_partial |= rule->clauses->condition_count > 0;
	}
	for (struct rule *rule = options->rules; rule < end; rule++) {
		struct heap_options *heap = &options->heaps[rule->heap];
		const bool inherits_key =
			rule->kind == RULE_REALLOC && has_keys[rule->heap] &&
			(rule->clauses == NULL || rule->clauses->key_kind == KEY_NONE);

		heap->is_partial |= heap->holds_descriptors;
		if (!inherits_key && !(rule_has_heap(rule->kind) && heap->holds_descriptors &&
				       rule->clauses == NULL))
			continue;
		struct clauses *clauses = own_clauses(options, rule);

		if (clauses == NULL)
			return fail(err, "out of memory");
		if (inherits_key)
			clauses->key_kind = KEY_INHERITED;
	}
	return true;
}

static bool check_sampling(const struct options *options, struct error *err)
{
	const char *sampler = options->every != 0 ? "--every" : "--sample-bytes";

	if (options->every == 0 && options->sample_bytes == 0)
		return true;
	if (options->every != 0 && options->sample_bytes != 0)
		return fail(err, "--every and --sample-bytes cannot combine: choose one");
	if (options->no_stacks)
		return fail(err,
			    "%s chooses which stacks to take, so it cannot combine with "
			    "--no-stacks",
			    sampler);
	if (options->sample_bytes != 0 && !has_heap_rule(options))
		return fail(err, "--sample-bytes needs --objects or an allocator; "
				 "to sample calls, use --every");
	if (!has_heap_rule(options) && !counts_calls(options))
		return fail(err, "--every needs calls or allocations to sample; "
				 "for --cpu and --wall, use --frequency");
	return true;
}

static bool records_memory(const struct options *options)
{
	for (size_t i = 0; i < options->heap_count; i++)
		if (!options->heaps[i].holds_descriptors &&
		    !span_is(span_of(options->heaps[i].name), MAPPING_HEAP))
			return true;
	return false;
}

/* A pool's slabs may come from malloc, so a scan of any heap needs malloc's blocks too. */
static bool imply_for_memory(struct options *options, struct error *err)
{
	const bool asks_only_memory = !options_use_timers(options) && !counts_calls(options);

	options->objects |= options->scan && (asks_only_memory || records_memory(options));
	options->objects |= options->lifetimes && asks_only_memory && !records_memory(options);
	options->mmap |= options->scan ||
			 shipped_set_is_taken(options, shipped_set_named(span_of(MAPPING_HEAP)));
	if (options->scan && options->exec)
		return fail(err, "--scan needs the launcher to stay, so it cannot combine with "
				 "--exec; give --mmap, and run trapprof --snapshot FILE");
	if (options->lifetimes && !options->objects && !records_memory(options))
		return fail(err, "--lifetimes needs --objects or an allocator");
	return true;
}

bool options_finish(struct options *options, struct error *err)
{
	if (!options_ask_for_something(options))
		options->objects = true;
	if (!imply_for_memory(options, err) ||
	    (options->objects && !add_object_rules(options, err)) ||
	    (options->mmap &&
	     !rules_add_shipped(options, shipped_set_named(span_of(MAPPING_HEAP)), err)))
		return false;
	if (options_have_rule(options, RULE_START_AT))
		options->paused = true;
	if (options->time && !counts_calls(options))
		return fail(err, "--time needs --func or --calls to say what to time; "
				 "for samples of time, use --cpu or --wall");
	if (options->frequency_given && !options_use_timers(options))
		return fail(err, "--frequency needs --cpu or --wall");
	if (options->every == 1)
		options->every = 0;
	return check_sampling(options, err) && check_heaps(options, err) &&
	       (options->rule_count == 0 || spread_clauses(options, err));
}
