#include "instrument/match.h"

#include <string.h>

#include "instrument/name_list.h"
#include "instrument/probe_records.h"
#include "modules/x86/function_entry.h"

/* The rules that name one symbol each, so that one pass over a table serves them all. */
struct rule_index {
	size_t mask;
	size_t *buckets; /* a rule's number plus one, or 0 */
	size_t *chains;  /* the same, for each rule */
	size_t longest_name;
	bool starts_name[UINT8_MAX + 1];
};

struct search {
	struct run *run;
	const struct module *module;
	const struct rule *rule; /* that is being looked up */
	bool *applies;           /* for each rule */
	enum match *best;        /* for each rule */
	const struct rule **general;
	size_t general_count;
	bool needs_full_table;
	struct finding *findings;
};

/* Stops at a dot or an at sign, so that clones and versions hash as their function does. */
static uint32_t hash_at_most(const char *symbol, size_t length)
{
	uint32_t hash = 0;

	for (; length > 0 && *symbol != '\0' && *symbol != '.' && *symbol != '@'; length--)
		hash = hash * 31 + (uint8_t)*symbol++;
	return hash;
}

bool match_prepare(struct run *run)
{
	const size_t count = run->options->rule_count;
	struct rule_index *index = arena_alloc(&run->arena, sizeof(*index));
	size_t bucket_count = 1;

	while (bucket_count < 4 * count)
		bucket_count *= 2;
	size_t *links = arena_alloc(&run->arena, (bucket_count + count) * sizeof(*links));

	run->has_matched = arena_alloc(&run->arena, count * sizeof(bool));
	if (index == NULL || links == NULL || run->has_matched == NULL)
		return false;
	index->mask = bucket_count - 1;
	index->buckets = links;
	index->chains = links + bucket_count;
	for (size_t i = 0; i < count; i++) {
		const struct pattern *pattern = &run->options->rules[i].pattern;

		if (pattern->kind != PATTERN_SYMBOL)
			continue;
		size_t *bucket =
			&index->buckets[hash_at_most(pattern->name, SIZE_MAX) & index->mask];

		index->chains[i] = *bucket;
		*bucket = i + 1;
		index->longest_name = MAX_OF(index->longest_name, strlen(pattern->name));
		index->starts_name[(uint8_t)pattern->name[0]] = true;
	}
	run->index = index;
	return true;
}

static size_t number_of(const struct search *search, const struct rule *rule)
{
	return (size_t)(rule - search->run->options->rules);
}

static struct finding *add(struct search *search, const struct rule *rule, uintptr_t address,
			   enum match match)
{
	struct finding *finding = run_scratch(search->run, 1, sizeof(*finding));
	enum match *best = &search->best[number_of(search, rule)];

	if (finding == NULL)
		return NULL;
	*finding = (struct finding){
		.next = search->findings, .address = address, .rule = rule, .match = match};
	search->findings = finding;
	*best = MAX_OF(*best, match);
	return finding;
}

/* Code that is not entered by an ordinary call. Only its own name asks for it, and no glob. */
static const char *const machinery[] = {"_start",
					"__restore",
					"__restore_rt",
					"_dl_start_user",
					"__start_context",
					"__x86.get_pc_thunk.*",
					"__i686.get_pc_thunk.*",
					"__x86_*_thunk*",
					"__llvm_retpoline*",
					"_dl_runtime_*",
					"_dl_tlsdesc_*",
					"__kernel_*",
					"__morestack*",
					NULL};

/* A label may as well mark data among the code, or the middle of a function. */
static bool is_fit_for_glob(const struct module *module, const struct symbol *symbol)
{
	struct fde fde;

	if (!symbol_is_mangled(symbol->name) && name_is_listed(symbol->name, machinery))
		return false;
	return symbol->kind != SYMBOL_LABEL ||
	       (eh_frame_find(module, symbol->address, &fde) && fde.start == symbol->address &&
		entry_is_called(&fde));
}

static void try_rule(struct search *search, const struct rule *rule, const struct symbol *symbol)
{
	const enum match match = pattern_match_symbol(&rule->pattern, symbol->name);

	if (match == MATCH_NONE || symbol->kind == SYMBOL_DATA ||
	    module_code_at(search->module, symbol->address) == NULL ||
	    (match == MATCH_GLOB && !is_fit_for_glob(search->module, symbol)))
		return;
	struct finding *finding = add(search, rule, symbol->address, match);

	if (finding != NULL) {
		finding->name = symbol->name;
		finding->is_ifunc = symbol->kind == SYMBOL_IFUNC;
	}
}

static void try_looked_up(const struct symbol *symbol, void *context)
{
	struct search *search = context;

	try_rule(search, search->rule, symbol);
}

static void try_indexed_rules(struct search *search, const struct symbol *symbol)
{
	const struct rule_index *index = search->run->index;

	if (!index->starts_name[(uint8_t)symbol->name[0]])
		return;
	const uint32_t hash = hash_at_most(symbol->name, index->longest_name + 1);

	for (size_t link = index->buckets[hash & index->mask]; link != 0;
	     link = index->chains[link - 1])
		if (search->applies[link - 1])
			try_rule(search, &search->run->options->rules[link - 1], symbol);
}

static void scan_symbols(struct search *search)
{
	const struct module *module = search->module;
	const size_t count = symbols_count(module);
	struct symbol symbol;

	for (size_t i = search->general_count > 0 ? 0 : symbols_exported_count(module); i < count;
	     i++) {
		if (!symbols_get(module, i, &symbol) || symbol.kind == SYMBOL_DATA)
			continue;
		if (!symbol.is_exported)
			try_indexed_rules(search, &symbol);
		for (size_t k = 0; k < search->general_count; k++)
			try_rule(search, search->general[k], &symbol);
	}
}

static bool lies_inside_function(const struct module *module, uintptr_t address)
{
	struct extent function;

	return function_holding(module, address, &function) && function.start != address;
}

static void add_unnamed_functions(struct search *search, const struct rule *rule)
{
	const struct module *module = search->module;
	const size_t count = eh_frame_count(module);
	struct fde fde;

	for (size_t i = 0; i < count; i++) {
		if (!eh_frame_get(module, i, &fde) || function_has_name(module, fde.start))
			continue;
		const struct extent *code = module_code_at(module, fde.start);

		if (code != NULL && fde.start < fde.end && fde.end <= code->end &&
		    entry_is_called(&fde) && !entry_is_helper(&fde) &&
		    !lies_inside_function(module, fde.start))
			add(search, rule, fde.start, MATCH_GLOB);
	}
}

static void add_by_address(struct search *search, const struct rule *rule)
{
	const struct module *module = search->module;
	const uintptr_t address = module->bias + (uintptr_t)rule->pattern.address;

	if (rule->pattern.address != (uintptr_t)rule->pattern.address ||
	    module_code_at(module, address) == NULL)
		return;
	struct finding *finding = add(search, rule, address, MATCH_LITERAL);

	if (finding != NULL && !function_has_name(module, address) &&
	    lies_inside_function(module, address))
		finding->refusal = "the address is inside a function, not at its start";
}

static bool rule_applies(const struct rule *rule, const struct module *module)
{
	const struct pattern *pattern = &rule->pattern;

	if (rule->kind == RULE_WRAPPER)
		return false;
	if (pattern->module == NULL)
		return rule->kind != RULE_CALLS || module->is_executable;
	return pattern_match_module(pattern, module->path) ||
	       pattern_match_module(pattern, module->loaded_name) ||
	       pattern_match_module(pattern, module->soname);
}

static void choose_rules(struct search *search)
{
	const struct options *options = search->run->options;
	const struct module *module = search->module;
	/* These hide no allocator, and their debug files would cost every start. */
	const bool is_system = module->is_libc || module->is_loader || module->is_vdso;

	for (size_t i = 0; i < options->rule_count; i++) {
		const struct rule *rule = &options->rules[i];
		const bool is_shipped = rule->shipped_set != NULL;

		if (!rule_applies(rule, module) || (is_shipped && is_system && !module->is_libc))
			continue;
		search->applies[i] = true;
		search->needs_full_table |= !(is_shipped && is_system);
		if (rule->pattern.kind == PATTERN_GENERAL || rule->pattern.kind == PATTERN_EVERY)
			search->general[search->general_count++] = rule;
	}
}

static void look_up(struct search *search, const struct rule *rule)
{
	search->rule = rule;
	if (rule->pattern.kind == PATTERN_SYMBOL)
		symbols_visit_exported(search->module, rule->pattern.name, try_looked_up, search);
	else if (rule->pattern.kind == PATTERN_ADDRESS)
		add_by_address(search, rule);
	else if (rule->kind == RULE_CALLS)
		add_unnamed_functions(search, rule);
}

static void conclude(struct search *search)
{
	struct run *run = search->run;

	for (struct finding *finding = search->findings; finding; finding = finding->next)
		finding->is_dropped =
			finding->match < search->best[number_of(search, finding->rule)];
	for (size_t i = 0; i < run->options->rule_count; i++) {
		if (search->best[i] != MATCH_NONE && !run->has_matched[i]) {
			run->has_matched[i] = true;
			records_note_match(i);
		}
	}
}

struct finding *match_module(struct run *run, const struct module *module)
{
	const size_t count = run->options->rule_count;
	struct search search = {
		.run = run,
		.module = module,
		.applies = run_scratch(run, count, sizeof(bool)),
		.best = run_scratch(run, count, sizeof(enum match)),
		.general = run_scratch(run, count, sizeof(const struct rule *)),
	};

	if (search.applies == NULL || search.best == NULL || search.general == NULL)
		return NULL;
	choose_rules(&search);
	if (search.needs_full_table && !symbols_read_full(module) &&
	    symbols_read_error(module) != 0)
		records_note(PROFILE_NOTE_WARNING,
			     "only the exported functions of %s were searched: cannot read it: %s",
			     module->path, errno_text(symbols_read_error(module)));
	scan_symbols(&search);
	for (size_t i = 0; i < count; i++)
		if (search.applies[i])
			look_up(&search, &run->options->rules[i]);
	conclude(&search);
	return search.findings;
}
