#include "instrument/data_symbols.h"

#include <stdio.h>
#include <string.h>

#include "hit/program_memory.h"
#include "modules/loaded.h"
#include "modules/symbols.h"

static bool lacks_required_symbol;

bool data_symbols_lack_required(void)
{
	return lacks_required_symbol;
}

static const struct module *executable(void)
{
	for (size_t i = 0; i < loaded_count(); i++)
		if (loaded_get(i)->is_executable)
			return loaded_get(i);
	return NULL;
}

/* As the loader binds it. The executable comes first, and may have a copy of a library's variable.
 */
static uintptr_t find_exported(const char *name)
{
	uintptr_t address = executable() != NULL ? symbols_exported_address(executable(), name) : 0;

	for (size_t i = 0; address == 0 && i < loaded_count(); i++)
		if (!loaded_get(i)->is_ours && loaded_get(i)->in_main_namespace)
			address = symbols_exported_address(loaded_get(i), name);
	return address;
}

static uintptr_t find_in(const struct module *module, const struct pattern *pattern)
{
	struct symbol symbol;

	if (module == NULL)
		return 0;
	(void)symbols_read_full(module);
	for (size_t i = 0; i < symbols_count(module); i++) {
		if (!symbols_get(module, i, &symbol) || symbol.kind == SYMBOL_IFUNC ||
		    pattern_match_symbol(pattern, symbol.name) != MATCH_LITERAL)
			continue;
		const uintptr_t bound = symbol.is_exported && module->in_main_namespace
						? find_exported(symbol.name)
						: 0;

		return bound != 0 ? bound : symbol.address;
	}
	return 0;
}

static uintptr_t find(struct instrument_pass *pass, const struct module *module, const char *name)
{
	struct pattern pattern;
	struct error ignored;

	if (!pattern_parse(&pattern, span_of(name), &pass->scratch, &ignored))
		return 0;

	uintptr_t address = find_in(module, &pattern);

	if (address == 0)
		address = find_exported(name);
	return address != 0 || module->is_executable ? address : find_in(executable(), &pattern);
}

static const char *missing_text(struct instrument_pass *pass, const char *name)
{
	const size_t size = strlen(name) + sizeof(CLAUSES_MISSING_SYMBOL);
	char *text = arena_alloc(&pass->arena, size);

	if (text == NULL)
		return CLAUSES_MISSING_SYMBOL;
	(void)snprintf(text, size, CLAUSES_MISSING_SYMBOL "%s", name);
	return text;
}

const struct data_symbols *data_symbols_find(struct instrument_pass *pass,
					     const struct module *module, const struct rule *rule)
{
	static const struct data_symbols none;
	/* A glob matches many functions of one module, and each search reads all its symbols. */
	static struct found_symbols {
		unsigned pass;
		const struct module *module;
		uintptr_t bias;
		const struct rule *rule;
		struct data_symbols symbols;
	} recent[16];
	struct found_symbols *found =
		&recent[(size_t)(rule - pass->options->rules) % COUNT_OF(recent)];
	const struct clauses *clauses = rule->clauses;

	if (clauses == NULL)
		return &none;
	if (found->rule == rule && found->module == module && found->bias == module->bias &&
	    found->pass == pass->number)
		return &found->symbols;
	*found = (struct found_symbols){pass->number, module, module->bias, rule, {{0}, NULL}};
	program_memory_prepare((const char *)find_exported("__libc_single_threaded"));
	for (size_t i = 0; i < clauses->symbol_count && found->symbols.refusal == NULL; i++) {
		found->symbols.addresses[i] = find(pass, module, clauses->symbols[i]);
		if (found->symbols.addresses[i] == 0)
			found->symbols.refusal = missing_text(pass, clauses->symbols[i]);
	}
	lacks_required_symbol |= found->symbols.refusal != NULL && !rule->optional;
	return &found->symbols;
}
