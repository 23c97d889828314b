/* The namer's life, and its lists of functions. */
#include "config/pattern.h"
#include "symbolize/dso.h"
#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

struct namer *namer_new(enum naming_effort effort, const char *sysroot)
{
	struct namer *namer = NEW_ARRAY(struct namer, 1);

	namer->effort = effort;
	namer->sysroot = sysroot != NULL ? pool_intern(&namer->texts, sysroot) : NULL;
	return namer;
}

static void free_binary(struct binary *binary)
{
	debug_info_free(binary->debug_info);
	symbol_table_deinit(&binary->symbols);
	image_deinit(&binary->main);
	image_deinit(&binary->debug);
	map_deinit(&binary->lookups_by_address);
	free(binary->lookups);
	free(binary->stored_symbols);
	free(binary);
}

void namer_free(struct namer *namer)
{
	if (namer == NULL)
		return;
	for (size_t i = 0; i < namer->binary_count; i++)
		free_binary(namer->binaries[i]);
	advance_free(namer->advance);
	free((void *)namer->binaries);
	free((void *)namer->demangled);
	map_deinit(&namer->binaries_by_key);
	map_deinit(&namer->demangled_by_symbol);
	arena_deinit(&namer->frames);
	pool_deinit(&namer->texts);
	free(namer);
}

struct pool *namer_texts(struct namer *namer)
{
	return &namer->texts;
}

static bool each_function(struct namer *namer, struct binary *binary, function_visitor *visit,
			  void *context)
{
	if (!binary_open(namer, binary)) {
		for (size_t at = 0; at < binary->stored_symbols_size;
		     at += strlen(binary->stored_symbols + at) + 1)
			if (!visit(binary->stored_symbols + at, &binary->module, context))
				return false;
	}
	for (size_t i = 0; i < binary->symbols.count; i++)
		if (!visit(binary->symbols.symbols[i].name, &binary->module, context))
			return false;
	return true;
}

bool namer_each_function(struct namer *namer, const struct profile *profile,
			 function_visitor *visit, void *context)
{
	size_t count = 0;
	AUTO(memory_release)
	struct binary **binaries = namer_distinct_binaries(namer, profile, &count);

	for (size_t i = 0; i < count; i++)
		if (!each_function(namer, binaries[i], visit, context))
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

bool namer_any_function(struct namer *namer, const struct profile *profile, symbol_test *test,
			void *context)
{
	size_t count = 0;
	AUTO(memory_release)
	struct binary **binaries = namer_distinct_binaries(namer, profile, &count);

	if (!namer_each_function(namer, profile, fails_test, &(struct search){test, context}))
		return true;
	for (size_t i = 0; i < count; i++) {
		struct debug_info *info = binary_debug_info(binaries[i]);

		if (info != NULL && debug_info_any_inlined(info, test, context))
			return true;
	}
	return false;
}

static bool matches_pattern(const char *symbol, void *pattern)
{
	return pattern_match_symbol(pattern, symbol) != MATCH_NONE;
}

bool namer_finds_inlined(struct namer *namer, const struct profile *profile,
			 const struct pattern *pattern)
{
	size_t count = 0;
	AUTO(memory_release)
	struct binary **binaries = namer_distinct_binaries(namer, profile, &count);

	for (size_t i = 0; i < count; i++) {
		if (!loaded_file_matches(&binaries[i]->module, pattern) ||
		    !binary_open(namer, binaries[i]))
			continue;
		struct debug_info *info = binary_debug_info(binaries[i]);

		if (info != NULL && debug_info_any_inlined(info, matches_pattern, (void *)pattern))
			return true;
	}
	return false;
}
