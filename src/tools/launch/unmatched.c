#include "launch/unmatched.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "config/heap_names.h"
#include "config/operand_parse.h"
#include "config/spec.h"
#include "launch/did_you_mean.h"
#include "launch/executable.h"
#include "launch/messages.h"
#include "util/xalloc.h"

/* Each one takes a pass over every symbol. */
#define MAX_EXPLAINED 8

static bool has_module(const struct profile *profile, const struct pattern *pattern)
{
	for (size_t i = 0; i < profile->module_count; i++)
		if (loaded_file_matches(&profile->modules[i], pattern))
			return true;
	return false;
}

static bool offer_function(const char *symbol, const struct loaded_file *module, void *context)
{
	struct did_you_mean *nearest = context;

	did_you_mean_add_symbol(nearest, symbol,
				loaded_file_matches(module, nearest->pattern) ? NULL
									      : module->name);
	return true;
}

static void explain(const struct profile *profile, struct symbolizer *symbolizer,
		    const struct rule *rule, const char *label)
{
	const struct pattern *pattern = &rule->pattern;
	AUTO(did_you_mean_deinit) struct did_you_mean nearest = {.pattern = pattern};
	const char *advice = "it may be merged, inlined, or stripped: install the debug symbols, "
			     "or name it as 0xADDRESS@MODULE";

	if (!has_module(profile, pattern)) {
		print_message("%sno loaded module matches '%s'%s%s", label, pattern->module,
			      rule->kind == RULE_CALLS ? "" : " in ",
			      rule->kind == RULE_CALLS ? "" : pattern->text);
		for (size_t i = 0; i < profile->module_count; i++)
			did_you_mean_add_module(&nearest, profile->modules[i].name);
		advice = "MODULE is the base name of the program or of a library, such as libc";
	} else if (pattern->kind == PATTERN_ADDRESS) {
		print_message("%sno function starts at %s", label, pattern->text);
		advice = "give the address of its first instruction, as objdump prints it";
	} else if (symbolizer_mini_debug_address(symbolizer, profile, pattern) != NULL) {
		print_message("%sno function matches '%s': its symbol is only in .gnu_debugdata",
			      label, pattern->text);
		advice = string_format(symbolizer_strings(symbolizer),
				       "name it as %s, or install the debug symbols",
				       symbolizer_mini_debug_address(symbolizer, profile, pattern));
	} else if (symbolizer_finds_inlined(symbolizer, profile, pattern)) {
		print_message(
			"%sno function matches '%s': the compiler inlined it wherever it is called",
			label, pattern->text);
		advice =
			"name a function that calls it, or build it with __attribute__((noinline))";
	} else {
		print_message("%sno function matches '%s'", label, pattern->text);
		(void)symbolizer_each_function(symbolizer, profile, offer_function, &nearest);
	}

	AUTO(memory_release) char *names = did_you_mean_join(&nearest);

	if (names != NULL)
		print_continuation("did you mean %s?", names);
	print_continuation("%s", advice);
}

static bool is_first_of_set(const struct options *options, size_t index)
{
	for (size_t i = index; i > 0; i--)
		if (options->rules[i - 1].shipped_set == options->rules[index].shipped_set &&
		    rule_has_heap(options->rules[i - 1].kind))
			return false;
	return true;
}

static bool is_implied_for_go(const struct options *options, const struct rule *rule)
{
	return options->objects && rule->shipped_set != NULL &&
	       strcmp(rule->shipped_set, "go") == 0;
}

/* A shipped set lists what any version may have, but something must allocate in its heap. */
static bool is_idle_set(const struct profile *profile, size_t index)
{
	const struct options *options = &profile->options;
	const struct rule *rule = &options->rules[index];

	if (rule->shipped_set == NULL || !rule_has_heap(rule->kind) ||
	    !is_first_of_set(options, index) || is_implied_for_go(options, rule))
		return false;
	for (size_t i = 0; i < options->rule_count; i++) {
		const struct rule *other = &options->rules[i];

		if ((other->kind == RULE_ALLOC || other->kind == RULE_REALLOC) &&
		    (other->heap == rule->heap || other->shipped_set == rule->shipped_set ||
		     (is_implied_for_go(options, other) &&
		      strcmp(options->heaps[rule->heap].name, "malloc") == 0)) &&
		    profile_rule_matched(profile, i))
			return false;
	}
	return true;
}

static void explain_set(const struct options *options, const struct rule *rule, const char *label)
{
	const bool is_of_objects =
		options->objects && strcmp(options->heaps[rule->heap].name, MALLOC_HEAP) == 0;

	/* --objects takes a set for each replacement of malloc too. One message does for all. */
	if (is_of_objects && strcmp(rule->shipped_set, MALLOC_HEAP) != 0)
		return;
	print_message("%sno function of the patch set '%s' is in this program", label,
		      rule->shipped_set);
	if (is_of_objects)
		print_continuation(
			"if it is static and stripped, install its debug symbols, or give "
			"--alloc=0xADDRESS@MODULE and --free=0xADDRESS@MODULE");
	else if (strcmp(options->heaps[rule->heap].name, MAPPING_HEAP) == 0)
		print_continuation("--mmap and --scan need libc's mmap, which Go without cgo and a "
				   "stripped static program lack: leave them out");
}

bool unmatched_check(const struct profile *profile, struct symbolizer *symbolizer)
{
	/* Then the note that a rule matched may be among what was lost. */
	const bool is_unsure = profile->running || profile->header.lost[PROFILE_LOST_RECORD] > 0;
	const char *label = is_unsure ? "warning: so far, " : "";
	size_t count = 0;

	for (size_t i = 0; i < profile->options.rule_count; i++) {
		const struct rule *rule = &profile->options.rules[i];

		if (is_idle_set(profile, i)) {
			explain_set(&profile->options, rule, label);
			count++;
		} else if (!rule->optional && !profile_rule_matched(profile, i) &&
			   ++count <= MAX_EXPLAINED) {
			explain(profile, symbolizer, rule, label);
		}
	}
	if (count > MAX_EXPLAINED)
		print_message("%s%zu more patterns match nothing", label, count - MAX_EXPLAINED);
	return count == 0 || is_unsure;
}

static void offer_variable(const char *symbol, void *nearest)
{
	did_you_mean_add_symbol(nearest, symbol, NULL);
}

static void offer_variables(const struct profile *profile, struct did_you_mean *nearest)
{
	AUTO(map_deinit) struct map seen = {0};

	for (uint32_t i = 0; i < profile->module_count; i++) {
		const char *path = profile->modules[i].raw_path;
		const int fd = map_intern(&seen, (uintptr_t)path, 0, i) == i
				       ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
				       : -1;
		AUTO(executable_deinit) struct executable executable = {0};

		if (fd < 0)
			continue;
		if (executable_init(&executable, fd))
			executable_each_variable(&executable, offer_variable, nearest);
		close(fd);
	}
}

static void explain_symbol(const struct profile *profile, const struct rule *rule, const char *name)
{
	const struct pattern pattern = {.text = name, .name = name};
	AUTO(did_you_mean_deinit) struct did_you_mean nearest = {.pattern = &pattern};

	print_message("the SPEC of %s names '%s', but no such symbol was found", rule->pattern.text,
		      name);
	offer_variables(profile, &nearest);

	AUTO(memory_release) char *names = did_you_mean_join(&nearest);
	const char *guess = names != NULL ? names : operand_word_near(span_of(name));

	if (guess != NULL)
		print_continuation("did you mean %s?", guess);
	print_continuation("it must be exported, or in the symbol table of the program or of the "
			   "function's module, and not be thread-local");
}

static bool is_missing(const struct profile *profile, const char *name)
{
	AUTO(memory_release) char *refusal = memory_format(CLAUSES_MISSING_SYMBOL "%s", name);

	for (size_t i = 0; i < profile->probe_count; i++)
		if (profile->probes[i].refused != NULL &&
		    strcmp(profile->probes[i].refused, refusal) == 0)
			return true;
	return false;
}

bool unmatched_check_symbols(const struct profile *profile)
{
	for (size_t i = 0; i < profile->options.rule_count; i++) {
		const struct rule *rule = &profile->options.rules[i];

		for (size_t j = 0;
		     !rule->optional && rule->clauses && j < rule->clauses->symbol_count; j++) {
			if (is_missing(profile, rule->clauses->symbols[j])) {
				explain_symbol(profile, rule, rule->clauses->symbols[j]);
				return false;
			}
		}
	}
	return true;
}
