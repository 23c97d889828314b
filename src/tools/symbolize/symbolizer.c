#include "symbolize/symbolizer.h"

#include "config/pattern.h"
#include "symbolize/dso.h"
#include "util/xalloc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct symbolizer *symbolizer_new(enum symbolize_effort effort, const struct search_options *search)
{
	struct symbolizer *symbolizer = NEW_ARRAY(struct symbolizer, 1);

	symbolizer->effort = effort;
	if (search != NULL)
		symbolizer->search.options = *search;
	return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (symbolizer == NULL)
		return;
	for (size_t i = 0; i < symbolizer->dso_count; i++)
		dso_free(symbolizer->dsos[i]);
	file_search_deinit(&symbolizer->search);
	free((void *)symbolizer->dsos);
	free((void *)symbolizer->demangled);
	map_deinit(&symbolizer->dsos_by_key);
	map_deinit(&symbolizer->demangled_by_symbol);
	arena_deinit(&symbolizer->frames);
	string_table_deinit(&symbolizer->strings);
	free(symbolizer);
}

struct string_table *symbolizer_strings(struct symbolizer *symbolizer)
{
	return &symbolizer->strings;
}

static const char *key_of(struct symbolizer *symbolizer, const struct loaded_file *module)
{
	const struct profile_module *record = &module->record;

	if (record->build_id_size == 0)
		return string_format(&symbolizer->strings, "%" PRIu64 "-%" PRIu64 " %s",
				     record->file_size, record->file_mtime_ns, module->path);
	return string_format(&symbolizer->strings, "%s %s",
			     build_id_text(module_build_id(record)).text, module->path);
}

static struct dso *dso_for(struct symbolizer *symbolizer, const struct loaded_file *module)
{
	const char *key = key_of(symbolizer, module);
	const uint32_t fresh = (uint32_t)symbolizer->dso_count;
	const uint32_t index = map_intern(&symbolizer->dsos_by_key, (uintptr_t)key, 0, fresh);

	if (index != fresh)
		return symbolizer->dsos[index];
	struct dso *dso = NEW_ARRAY(struct dso, 1);

	dso->key = key;
	dso->search = &symbolizer->search;
	dso->uses_user_cache = symbolizer->effort == SYMBOLIZE_FULL;
	dso->module = (struct loaded_file){
		.raw_path = string_intern(&symbolizer->strings, module->raw_path),
		.raw_loaded_as = string_intern(&symbolizer->strings, module->raw_loaded_as),
		.path = string_intern(&symbolizer->strings, module->path),
		.name = string_intern(&symbolizer->strings, module->name),
		.record = module->record,
	};
	APPEND(symbolizer->dsos, symbolizer->dso_count) = dso;
	return dso;
}

struct dso **symbolizer_dsos(struct symbolizer *symbolizer, const struct profile *profile)
{
	struct dso **dsos = NEW_ARRAY(struct dso *, profile->module_count);

	for (size_t i = 0; i < profile->module_count; i++)
		dsos[i] = dso_for(symbolizer, &profile->modules[i]);
	return dsos;
}

struct dso **symbolizer_distinct_dsos(struct symbolizer *symbolizer, const struct profile *profile,
				      size_t *count)
{
	struct dso **dsos = symbolizer_dsos(symbolizer, profile);
	AUTO(map_deinit) struct map seen = {0};

	*count = 0;
	for (size_t i = 0; i < profile->module_count; i++)
		if (map_intern(&seen, (uintptr_t)dsos[i], 0, (uint32_t)*count) == *count)
			dsos[(*count)++] = dsos[i];
	return dsos;
}

static bool each_function(struct dso *dso, function_visitor *visit, void *context)
{
	if (!dso_open(dso)) {
		for (size_t at = 0; at < dso->stored_symbols_size;
		     at += strlen(dso->stored_symbols + at) + 1)
			if (!visit(dso->stored_symbols + at, &dso->module, context))
				return false;
	}
	for (size_t i = 0; i < dso_symbols(dso)->count; i++)
		if (!visit(dso->symbols.symbols[i].name, &dso->module, context))
			return false;
	return true;
}

bool symbolizer_each_function(struct symbolizer *symbolizer, const struct profile *profile,
			      function_visitor *visit, void *context)
{
	size_t count = 0;
	AUTO(memory_release)
	struct dso **dsos = symbolizer_distinct_dsos(symbolizer, profile, &count);

	for (size_t i = 0; i < count; i++)
		if (!each_function(dsos[i], visit, context))
			return false;
	return true;
}

struct search {
	symbol_test *test;
	void *context;
};

static bool fails_test(const char *symbol, const struct loaded_file *module, void *context)
{
	const struct search *search = context;

	(void)module;
	return !search->test(symbol, search->context);
}

bool symbolizer_any_function(struct symbolizer *symbolizer, const struct profile *profile,
			     symbol_test *test, void *context)
{
	size_t count = 0;
	AUTO(memory_release)
	struct dso **dsos = symbolizer_distinct_dsos(symbolizer, profile, &count);

	if (!symbolizer_each_function(symbolizer, profile, fails_test,
				      &(struct search){test, context}))
		return true;
	for (size_t i = 0; i < count; i++) {
		struct debug_info *info = dso_debug_info(dsos[i]);

		if (info != NULL && debug_info_any_inlined(info, test, context))
			return true;
	}
	return false;
}

static bool matches_pattern(const char *symbol, void *pattern)
{
	return pattern_match_symbol(pattern, symbol) != MATCH_NONE;
}

bool symbolizer_finds_inlined(struct symbolizer *symbolizer, const struct profile *profile,
			      const struct pattern *pattern)
{
	size_t count = 0;
	AUTO(memory_release)
	struct dso **dsos = symbolizer_distinct_dsos(symbolizer, profile, &count);

	for (size_t i = 0; i < count; i++) {
		if (!loaded_file_matches(&dsos[i]->module, pattern) || !dso_open(dsos[i]))
			continue;
		struct debug_info *info = dso_debug_info(dsos[i]);

		if (info != NULL && debug_info_any_inlined(info, matches_pattern, (void *)pattern))
			return true;
	}
	return false;
}

const char *symbolizer_mini_debug_address(struct symbolizer *symbolizer,
					  const struct profile *profile,
					  const struct pattern *pattern)
{
	size_t count = 0;
	AUTO(memory_release)
	struct dso **dsos = symbolizer_distinct_dsos(symbolizer, profile, &count);

	for (size_t i = 0; i < count; i++) {
		if (!loaded_file_matches(&dsos[i]->module, pattern) || !dso_open(dsos[i]))
			continue;
		const struct symbol_table *table = dso_symbols(dsos[i]);

		for (size_t j = 0; dsos[i]->mini_debug.elf != NULL && j < table->count; j++)
			if (pattern_match_symbol(pattern, table->symbols[j].name) != MATCH_NONE)
				return string_format(&symbolizer->strings, "0x%" PRIx64 "@%s",
						     table->symbols[j].start, dsos[i]->module.name);
	}
	return NULL;
}
