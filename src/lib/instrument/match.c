#include "instrument/match.h"

#include <string.h>

#include "instrument/name_list.h"
#include "instrument/probe_records.h"
#include "instrument/variants.h"
#include "modules/loaded_elf.h"
#include "modules/x86/function_entry.h"

/* The rules that name one symbol each, so that one pass over a table serves them all. */
struct rule_index {
	size_t mask;
	size_t *buckets; /* a rule's number plus one, or 0 */
	size_t *chains;  /* the same, for each rule */
	size_t longest_name;
	bool starts_name[UINT8_MAX + 1];
};

struct match_search {
	struct instrument_pass *pass;
	const struct module *module;
	const struct rule *rule; /* that is being looked up */
	bool *applies;           /* for each rule */
	enum match *best;        /* for each rule */
	const struct rule **general;
	size_t general_count;
	bool needs_full_table, has_fortran, matches_all;
	struct rule_match *matches;
};

/* Stops at a dot or an at sign, so that clones and versions hash as their function does. */
static uint32_t hash_at_most(const char *symbol, size_t length)
{
	uint32_t hash = 0;

	for (; length > 0 && *symbol != '\0' && *symbol != '.' && *symbol != '@'; length--)
		hash = hash * 31 + (uint8_t)*symbol++;
	return hash;
}

bool match_prepare(struct instrument_pass *pass)
{
	const size_t count = pass->options->rule_count;
	struct rule_index *index = arena_alloc(&pass->arena, sizeof(*index));
	size_t bucket_count = 1;

	while (bucket_count < 4 * count)
		bucket_count *= 2;
	size_t *links = arena_alloc(&pass->arena, (bucket_count + count) * sizeof(*links));

	pass->has_matched = arena_alloc(&pass->arena, count * sizeof(bool));
	if (index == NULL || links == NULL || pass->has_matched == NULL)
		return false;
	index->mask = bucket_count - 1;
	index->buckets = links;
	index->chains = links + bucket_count;
	for (size_t i = 0; i < count; i++) {
		const struct pattern *pattern = &pass->options->rules[i].pattern;

		if (pattern->kind != PATTERN_SYMBOL)
			continue;
		size_t *bucket =
			&index->buckets[hash_at_most(pattern->name, SIZE_MAX) & index->mask];

		index->chains[i] = *bucket;
		*bucket = i + 1;
		index->longest_name = MAX_OF(index->longest_name, strlen(pattern->name));
		index->starts_name[(uint8_t)pattern->name[0]] = true;
	}
	pass->index = index;
	return true;
}

static size_t number_of(const struct match_search *search, const struct rule *rule)
{
	return (size_t)(rule - search->pass->options->rules);
}

static struct rule_match *add(struct match_search *search, const struct rule *rule,
			      uintptr_t address, enum match quality)
{
	struct rule_match *match = pass_scratch(search->pass, 1, sizeof(*match));
	enum match *best = &search->best[number_of(search, rule)];

	if (match == NULL)
		return NULL;
	*match = (struct rule_match){
		.next = search->matches, .address = address, .rule = rule, .quality = quality};
	search->matches = match;
	*best = MAX_OF(*best, quality);
	return match;
}

/* Code that is not entered by an ordinary call. Only its own name asks for it, and no glob. */
static const char *const not_functions[] = {"_start",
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
					    "__pfx_*",
					    "*.resolver",
					    NULL};

/* A label may as well mark data among the code, or the middle of a function. */
static bool is_fit_for_glob(const struct module *module, const struct symbol *symbol)
{
	const char *dollar = strrchr(symbol->name, '$');
	struct fde fde;

	if (!symbol_is_mangled(symbol->name) && name_is_listed(symbol->name, not_functions))
		return false;
	/* mold names each PLT entry after its function. */
	if (dollar != NULL && (strcmp(dollar, "$plt") == 0 || strcmp(dollar, "$pltgot") == 0))
		return false;
	return symbol->kind != SYMBOL_LABEL ||
	       (eh_frame_find(module, symbol->address, &fde) && fde.start == symbol->address &&
		function_entry_is_called(&fde));
}

/* A thunk may hold a copy of its method, so the method's name matches it too. */
static enum match match_symbol(const struct rule *rule, const char *symbol)
{
	const enum match quality = pattern_match_symbol(&rule->pattern, symbol);
	char method[VARIANT_SYMBOL_BYTES];

	if (quality != MATCH_NONE || rule->kind != RULE_FUNC ||
	    rule->pattern.kind != PATTERN_GENERAL ||
	    !variant_of_thunk(symbol, method, sizeof(method)))
		return quality;
	return pattern_match_symbol(&rule->pattern, method);
}

static void try_rule(struct match_search *search, const struct rule *rule,
		     const struct symbol *symbol)
{
	enum match quality = match_symbol(rule, symbol->name);

	if (quality == MATCH_NONE && search->has_fortran)
		quality = pattern_match_fortran(&rule->pattern, symbol->name);
	if (quality == MATCH_NONE || symbol->kind == SYMBOL_DATA ||
	    module_code_at(search->module, symbol->address) == NULL ||
	    (quality == MATCH_GLOB && !is_fit_for_glob(search->module, symbol)))
		return;
	struct rule_match *match = add(search, rule, symbol->address, quality);

	if (match != NULL) {
		match->name = symbol->name;
		match->is_ifunc = symbol->kind == SYMBOL_IFUNC;
	}
}

static void try_looked_up(const struct symbol *symbol, void *context)
{
	struct match_search *search = context;

	try_rule(search, search->rule, symbol);
}

static void try_indexed_rules(struct match_search *search, const struct symbol *symbol)
{
	const struct rule_index *index = search->pass->index;

	if (!index->starts_name[(uint8_t)symbol->name[0]])
		return;
	const uint32_t hash = hash_at_most(symbol->name, index->longest_name + 1);

	for (size_t link = index->buckets[hash & index->mask]; link != 0;
	     link = index->chains[link - 1])
		if (search->applies[link - 1])
			try_rule(search, &search->pass->options->rules[link - 1], symbol);
}

static bool uses_libgfortran(const struct module *module)
{
	static const char prefix[] = "_gfortran_";
	const ElfW(Dyn) *size = module->dynamic != NULL
					? loaded_elf_dynamic_entry(module->dynamic, DT_STRSZ)
					: NULL;

	if (size == NULL)
		return false;
	const struct cursor names =
		loaded_elf_bytes_from(module, loaded_elf_dynamic_address(module, DT_STRTAB));

	return !names.failed && memmem(names.at, MIN_OF(cursor_left(&names), size->d_un.d_val),
				       prefix, strlen(prefix)) != NULL;
}

static void try_symbol(const struct symbol *symbol, void *context)
{
	struct match_search *search = context;

	if (!symbol->is_exported)
		try_indexed_rules(search, symbol);
	for (size_t k = 0; k < search->general_count; k++)
		try_rule(search, search->general[k], symbol);
}

static void scan_symbols(struct match_search *search)
{
	const struct module *module = search->module;
	const size_t count = symbols_count(module);
	struct symbol symbol;

	/* Later passes go by address, and would miss the cache at each of so many matches. */
	if (search->matches_all && functions_prepare(module)) {
		functions_visit_all(module, try_symbol, search);
		return;
	}
	for (size_t i = search->general_count > 0 ? 0 : symbols_exported_count(module); i < count;
	     i++)
		if (symbols_get(module, i, &symbol) && symbol.kind != SYMBOL_DATA)
			try_symbol(&symbol, search);
}

static bool lies_inside_function(const struct module *module, uintptr_t address)
{
	struct extent function;

	return function_holding(module, address, &function) && function.start != address;
}

static void add_unnamed_functions(struct match_search *search, const struct rule *rule)
{
	const struct module *module = search->module;
	const size_t count = eh_frame_count(module);
	struct fde fde;

	for (size_t i = 0; i < count; i++) {
		if (!eh_frame_get(module, i, &fde) || function_has_name(module, fde.start))
			continue;
		const struct extent *code = module_code_at(module, fde.start);

		if (code != NULL && fde.start < fde.end && fde.end <= code->end &&
		    function_entry_is_called(&fde) && !function_entry_is_helper(&fde) &&
		    !lies_inside_function(module, fde.start))
			add(search, rule, fde.start, MATCH_GLOB);
	}
}

static void add_by_address(struct match_search *search, const struct rule *rule)
{
	const struct module *module = search->module;
	const uintptr_t address = module->bias + (uintptr_t)rule->pattern.address;

	if (rule->pattern.address != (uintptr_t)rule->pattern.address ||
	    module_code_at(module, address) == NULL)
		return;
	struct rule_match *match = add(search, rule, address, MATCH_LITERAL);

	if (match != NULL && !function_has_name(module, address) &&
	    lies_inside_function(module, address))
		match->refusal = "the address is inside a function, not at its start";
}

static bool rule_applies(const struct rule *rule, const struct module *module)
{
	const struct pattern *pattern = &rule->pattern;

	if (rule->kind == RULE_WRAPPER || rule->is_disabled ||
	    (rule->module_symbol != NULL &&
	     symbols_exported_address(module, rule->module_symbol) == 0))
		return false;
	/* Its globs would slow down the search of every other module. */
	if (!module->is_go && rule->shipped_set != NULL && strcmp(rule->shipped_set, "go") == 0)
		return false;
	if (pattern->module == NULL)
		return rule->kind != RULE_CALLS || module->is_executable;
	return pattern_match_module(pattern, module->path) ||
	       pattern_match_module(pattern, module->loaded_name) ||
	       pattern_match_module(pattern, module->soname);
}

static void choose_rules(struct match_search *search)
{
	const struct options *options = search->pass->options;
	const struct module *module = search->module;
	/* These hide no allocator, and their debug files would cost every start. */
	const bool is_system = module->is_libc || module->is_loader || module->is_vdso;

	for (size_t i = 0; i < options->rule_count; i++) {
		const struct rule *rule = &options->rules[i];
		const bool is_shipped = rule->shipped_set != NULL;

		if (!rule_applies(rule, module) || (is_shipped && is_system && !module->is_libc))
			continue;
		search->applies[i] = true;
		search->matches_all |= rule->pattern.kind == PATTERN_EVERY;
		search->needs_full_table |= !(is_shipped && is_system);
		if (rule->pattern.kind == PATTERN_GENERAL || rule->pattern.kind == PATTERN_EVERY)
			search->general[search->general_count++] = rule;
	}
}

static void look_up(struct match_search *search, const struct rule *rule)
{
	search->rule = rule;
	if (rule->pattern.kind == PATTERN_SYMBOL)
		symbols_visit_exported(search->module, rule->pattern.name, try_looked_up, search);
	else if (rule->pattern.kind == PATTERN_ADDRESS)
		add_by_address(search, rule);
	else if (rule->kind == RULE_CALLS)
		add_unnamed_functions(search, rule);
}

static void conclude(struct match_search *search)
{
	struct instrument_pass *pass = search->pass;

	for (struct rule_match *match = search->matches; match; match = match->next)
		match->is_dropped = match->quality < search->best[number_of(search, match->rule)];
	for (size_t i = 0; i < pass->options->rule_count; i++) {
		if (search->best[i] != MATCH_NONE && !pass->has_matched[i]) {
			pass->has_matched[i] = true;
			probe_records_note_match(i);
		}
	}
}

struct rule_match *match_module(struct instrument_pass *pass, const struct module *module)
{
	const size_t count = pass->options->rule_count;
	struct match_search search = {
		.pass = pass,
		.module = module,
		.applies = pass_scratch(pass, count, sizeof(bool)),
		.best = pass_scratch(pass, count, sizeof(enum match)),
		.general = pass_scratch(pass, count, sizeof(const struct rule *)),
	};

	if (search.applies == NULL || search.best == NULL || search.general == NULL)
		return NULL;
	choose_rules(&search);
	if (search.needs_full_table && !symbols_read_full(module) &&
	    symbols_read_error(module) != 0)
		records_note(PROFILE_NOTE_WARNING,
			     "only the exported functions of %s were searched: cannot read it: %s",
			     module->path, errno_text(symbols_read_error(module)));
	search.has_fortran = search.general_count > 0 && uses_libgfortran(module);
	scan_symbols(&search);
	for (size_t i = 0; i < count; i++)
		if (search.applies[i])
			look_up(&search, &pass->options->rules[i]);
	conclude(&search);
	return search.matches;
}
