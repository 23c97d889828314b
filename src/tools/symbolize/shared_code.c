#include "symbolize/shared_code.h"

#include "base/demangle.h"
#include "base/glob.h"
#include "symbolize/lookup.h"

#include <string.h>

#define GROUPS_IN_WARNING 3
#define NAMES_IN_WARNING 4
#define NAME_SEPARATOR " = "

struct group_search {
	struct findings *findings;
	struct map examined; /* (dso, function's start) */
	const char *examples;
	size_t group_count;
};

/* The C library gives nearly every function several names, on purpose. */
static bool is_of_libc(const struct dso *dso)
{
	static const char *const names[] = {"libc.so*",    "libc-2*",  "libm.so*", "libm-2*",
					    "libpthread*", "ld-*.so*", "linux-*"};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (glob_matches(names[i], span_of(dso->module.name)))
			return true;
	return false;
}

/* In a static program its functions show by an alias that is reserved to it. */
static bool has_reserved_name(const struct function_symbol *first,
			      const struct function_symbol *end)
{
	for (const struct function_symbol *symbol = first; symbol < end; symbol++)
		if (strncmp(symbol->name, "__", 2) == 0 || strncmp(symbol->name, "_IO_", 4) == 0 ||
		    strcmp(symbol->name, "_Exit") == 0)
			return true;
	return false;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* As __read and read. */
static bool is_plain_alias(const char *a, const char *b)
{
	a += strspn(a, "_");
	b += strspn(b, "_");
	while (*a != '\0' && *a == *b) {
		a++;
		b++;
	}
	return a[strspn(a, "_")] == '\0' && b[strspn(b, "_")] == '\0';
}

/* The different functions among the symbols `first` to `end`, in order. Free the array. */
static const char **distinct_names(struct symbolizer *symbolizer,
				   const struct function_symbol *first,
				   const struct function_symbol *end, size_t *count)
{
	const char **names = NULL;

	*count = 0;
	for (const struct function_symbol *symbol = first; symbol < end; symbol++)
		if (symbol->size != 0 && !symbol->is_old_version)
			APPEND(names, *count) =
				frame_for_symbol(symbolizer, symbol->name, 0, "").name;
	memory_sort((void *)names, *count, sizeof(*names), compare_names);

	size_t kept = 0;

	for (size_t i = 0; i < *count; i++)
		if (kept == 0 || (!is_plain_alias(names[i], names[kept - 1]) &&
				  !is_plain_alias(names[i], names[0])))
			names[kept++] = names[i];
	*count = kept;
	return names;
}

static const char *joined(struct string_table *texts, const char *const *names, size_t count)
{
	size_t size = 1;

	for (size_t i = 0; i < count; i++)
		size += strlen(NAME_SEPARATOR) + strlen(names[i]);
	AUTO(memory_release) char *text = NEW_ARRAY(char, size);
	char *at = text;

	for (size_t i = 0; i < count; i++)
		at = stpcpy(stpcpy(at, i > 0 ? NAME_SEPARATOR : ""), names[i]);
	return string_intern(texts, text);
}

static void add_group(struct group_search *search, const char *const *names, size_t count)
{
	struct string_table *texts = symbolizer_strings(search->findings->symbolizer);

	if (!findings_add(search->findings, PROFILE_NOTE_SHARED_CODE,
			  joined(texts, names, count)) ||
	    search->group_count++ >= GROUPS_IN_WARNING)
		return;
	search->examples = string_format(texts, "%s%s%s%s", search->examples,
					 search->group_count > 1 ? "; " : "",
					 joined(texts, names, MIN_OF(count, NAMES_IN_WARNING)),
					 count > NAMES_IN_WARNING ? NAME_SEPARATOR "..." : "");
}

static void examine(struct group_search *search, struct dso *dso, uint64_t address)
{
	if (!dso->opened || !dso_open(dso) || symbol_table_find(dso_symbols(dso), address) == NULL)
		return;
	const struct symbol_table *table = dso_symbols(dso);
	const size_t rank =
		memory_rank(table->symbols, table->count, sizeof(*table->symbols), address);
	const struct function_symbol *end = table->symbols + rank;
	const struct function_symbol *first = end - 1;
	const uint32_t fresh = (uint32_t)search->examined.count;
	size_t count = 0;

	while (first > table->symbols && first[-1].start == first->start)
		first--;
	if (end - first < 2 || (table->has_libc && has_reserved_name(first, end)) ||
	    map_intern(&search->examined, (uintptr_t)dso, first->start, fresh) != fresh)
		return;
	AUTO(memory_release)
	const char **names = distinct_names(search->findings->symbolizer, first, end, &count);

	if (count > 1)
		add_group(search, names, count);
}

/* A known allocator's entry points are aliases of each other, and its heap has them all. */
static bool is_of_shipped_heap(const struct profile *profile, const char *heap)
{
	const struct options *options = &profile->options;

	for (size_t i = 0; i < options->rule_count; i++)
		if (options->rules[i].shipped_set != NULL &&
		    rule_has_heap(options->rules[i].kind) &&
		    strcmp(options->heaps[options->rules[i].heap].name, heap) == 0)
			return true;
	return false;
}

static void examine_probes(struct group_search *search)
{
	const struct profile *profile = search->findings->profile;

	for (size_t i = 0; i < profile->probe_count; i++) {
		const struct probe *probe = &profile->probes[i];

		if (probe->module != NO_INDEX && probe->hits != 0 &&
		    !is_of_libc(search->findings->dsos[probe->module]) &&
		    (probe->heap[0] == '\0' || !is_of_shipped_heap(profile, probe->heap)))
			examine(search, search->findings->dsos[probe->module], probe->address);
	}
}

static void examine_sites(struct group_search *search)
{
	const struct profile *profile = search->findings->profile;

	for (uint32_t i = 0; i < profile->site_count; i++) {
		const struct site site = profile_site(profile, i);

		if (site.owner == NO_INDEX || site.kind > PROFILE_SITE_EXACT)
			continue;
		struct dso *dso = search->findings->dsos[site.owner];

		if (!dso_is_system(dso) && !is_of_libc(dso))
			examine(search, dso, lookup_address(site));
	}
}

/* Newer releases of rustc leave no trace of the other name, not even in the debug information. */
static void note_rust_merging(struct findings *findings)
{
	for (size_t i = 0; i < findings->profile->probe_count; i++) {
		const struct probe *probe = &findings->profile->probes[i];
		const enum mangling mangling = symbol_mangling(probe->raw_symbol);

		if (probe->hits != 0 && probe->heap[0] == '\0' &&
		    (mangling == MANGLING_RUST_LEGACY || mangling == MANGLING_RUST_V0))
			findings_add(findings, PROFILE_NOTE_HINT,
				     string_intern(symbolizer_strings(findings->symbolizer),
						   "rustc may give functions with equal code one "
						   "body and one name, and so one count; --top "
						   "--lines shows where each call was made"));
	}
}

void shared_code_find(struct findings *findings)
{
	struct string_table *texts = symbolizer_strings(findings->symbolizer);
	struct group_search search = {.findings = findings, .examples = ""};

	note_rust_merging(findings);
	examine_probes(&search);
	examine_sites(&search);
	map_deinit(&search.examined);
	if (search.group_count == 0)
		return;
	findings_add(findings, PROFILE_NOTE_WARNING,
		     string_format(texts,
				   "functions with one address share their figures, under one of "
				   "their names: %s%s",
				   search.examples,
				   search.group_count > GROUPS_IN_WARNING
					   ? string_format(texts, "; and %zu more (see --probes)",
							   search.group_count - GROUPS_IN_WARNING)
					   : ""));
}
