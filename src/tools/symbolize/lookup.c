#include "symbolize/lookup.h"

#include "base/demangle.h"
#include "base/source_names.h"
#include "config/heap_names.h"
#include "symbolize/demangler.h"
#include "util/xalloc.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static bool defers_debug_info(const struct symbolizer *symbolizer, const struct dso *dso)
{
	return symbolizer->effort == SYMBOLIZE_QUICK && dso->debug_info == NULL &&
	       dso->is_compressed && !dso->module.record.is_executable && dso_is_system(dso);
}

const struct lookup *lookup_cached(const struct dso *dso, enum lookup_kind kind, uint64_t address)
{
	const uint32_t index = map_get(&dso->lookups_by_address, address, kind);

	return index != MAP_ABSENT ? &dso->lookups[index] : NULL;
}

int lookup_compare_detail(const struct lookup *a, const struct lookup *b)
{
	if (lookup_has_name(a) != lookup_has_name(b))
		return lookup_has_name(a) ? 1 : -1;
	if (lookup_has_file(a) != lookup_has_file(b))
		return lookup_has_file(a) ? 1 : -1;
	return ORDER_OF(b->is_partial, a->is_partial);
}

/* Of equally detailed results a new one wins, unless it lacks the file that finds the function's
 * start. */
static bool replaces(const struct dso *dso, const struct lookup *lookup, const struct lookup *old)
{
	const int order = lookup_compare_detail(lookup, old);

	return order > 0 ||
	       (order == 0 && lookup->is_final && lookup->frame_count >= old->frame_count &&
		(lookup_has_name(lookup) || dso->main.elf != NULL));
}

const struct lookup *lookup_cache_add(struct symbolizer *symbolizer, struct dso *dso,
				      struct lookup lookup)
{
	const size_t size = lookup.frame_count * sizeof(struct named_frame);
	const uint32_t fresh = (uint32_t)dso->lookup_count;
	const uint32_t index =
		map_intern(&dso->lookups_by_address, lookup.address, lookup.kind, fresh);

	if (index < fresh && !replaces(dso, &lookup, &dso->lookups[index])) {
		dso->lookups[index].is_final |= lookup.is_final;
		return &dso->lookups[index];
	}
	lookup.frames =
		memcpy(memory_checked(arena_alloc(&symbolizer->frames, size)), lookup.frames, size);
	if (index >= fresh)
		APPEND(dso->lookups, dso->lookup_count) = lookup;
	dso->lookups[index] = lookup;
	return &dso->lookups[index];
}

struct named_frame frame_for_symbol(struct symbolizer *symbolizer, const char *symbol,
				    uint64_t address, const char *module_name)
{
	struct string_table *texts = &symbolizer->strings;
	struct named_frame frame = {.file = string_intern(texts, "")};

	if (symbol == NULL || symbol[0] == '\0') {
		frame.name =
			string_format(texts, "0x%" PRIx64 "@%.*s", address, NAME_MAX, module_name);
		frame.symbol = frame.name;
		return frame;
	}
	AUTO(memory_release)
	char *stem = memory_checked(strndup(symbol, symbol_stem(symbol, NULL)));

	frame.symbol = string_clean(texts, stem[0] != '\0' ? stem : symbol);
	frame.name = frame.symbol;
	if (!symbol_is_mangled(stem))
		return frame;
	const uint32_t fresh = (uint32_t)symbolizer->demangled_count;
	const uint32_t known =
		map_intern(&symbolizer->demangled_by_symbol, (uintptr_t)frame.symbol, 0, fresh);

	if (known >= fresh) {
		AUTO(memory_release) char *name = demangle_whole(stem);

		APPEND(symbolizer->demangled, symbolizer->demangled_count) =
			name != NULL ? string_clean(texts, name) : frame.symbol;
	}
	frame.name = symbolizer->demangled[known];
	return frame;
}

/* `start` names the frame if it has no symbol. */
static struct named_frame frame_for_source(struct symbolizer *symbolizer, struct dso *dso,
					   const struct source_frame *source, uint64_t start)
{
	struct named_frame frame =
		frame_for_symbol(symbolizer, source->symbol, start, dso->module.name);
	char name[DEMANGLE_BYTES];

	if (source->name != NULL && source->name[0] != '\0' && !symbol_is_mangled(frame.symbol))
		frame.name = string_clean(&symbolizer->strings, source->name);
	else if (dso_symbols(dso)->has_nim && source_name_of_nim(frame.symbol, name, sizeof(name)))
		frame.name = string_clean(&symbolizer->strings, name);
	if (source->file != NULL) {
		frame.file = string_clean(&symbolizer->strings, source->file);
		frame.line = source->line;
	}
	return frame;
}

/* The symbol table names a whole function. DWARF's name stays if it is the same, as in Fortran. */
static void use_symbol(struct source_frame *source, const char *symbol)
{
	if (source->name != NULL && strcmp(symbol, "MAIN__") != 0 &&
	    strncasecmp(symbol, source->name, strlen(source->name)) != 0)
		source->name = NULL;
	source->symbol = symbol;
}

/* Stores the function's start if it has no symbol. Never takes the nearest symbol instead. */
static const char *symbol_at(struct dso *dso, uint64_t address, uint64_t *start)
{
	const char *symbol = symbol_table_find(dso_symbols(dso), address);
	uint64_t found = 0;

	if (symbol != NULL || !image_unwind_start(&dso->main, address, &found))
		return symbol;
	*start = found;
	return symbol_table_find(dso_symbols(dso), found);
}

/* Whether files that have appeared since a result was stored, or were skipped, may add to it. */
static bool may_improve(const struct symbolizer *symbolizer, struct dso *dso,
			const struct lookup *known)
{
	if (known->is_final)
		return false;
	if (symbolizer->search.options.is_thorough)
		return dso_open(dso);
	if (known->is_partial)
		return dso_open(dso) && dso->has_dwarf && !defers_debug_info(symbolizer, dso);
	return !dso->has_stored_lines && dso_open(dso) &&
	       (dso->has_dwarf || (dso->has_full_symbols && !lookup_has_name(known)));
}

static bool needs_lookup(const struct symbolizer *symbolizer, struct dso *dso,
			 const struct lookup *known)
{
	return known != NULL ? may_improve(symbolizer, dso, known) : dso_open(dso);
}

static size_t find_sources(const struct symbolizer *symbolizer, struct dso *dso,
			   struct lookup *lookup, struct source_frame sources[MAX_INLINED])
{
	lookup->is_final = !defers_debug_info(symbolizer, dso);
	sources[0] = (struct source_frame){0};
	const size_t count = lookup->is_final ? dso_frames(dso, lookup->address, sources) : 0;

	lookup->is_partial = !lookup->is_final || dso_problem(dso) != NULL;
	return MAX_OF(count, 1);
}

const struct lookup *lookup_site(struct symbolizer *symbolizer, struct dso *dso, struct site site)
{
	struct lookup lookup = {LOOKUP_SITE, .address = lookup_address(site)};
	struct source_frame sources[MAX_INLINED];
	struct named_frame frames[MAX_INLINED];
	uint64_t start = site.address;
	const struct lookup *known = lookup_cached(dso, lookup.kind, lookup.address);

	if (!needs_lookup(symbolizer, dso, known))
		return known;
	const size_t count = find_sources(symbolizer, dso, &lookup, sources);
	const char *symbol = symbol_at(dso, lookup.address, &start);

	if (symbol != NULL)
		use_symbol(&sources[count - 1], symbol);
	for (size_t i = 0; i < count; i++)
		frames[i] = frame_for_source(symbolizer, dso, &sources[i], start);
	lookup.frames = frames;
	lookup.frame_count = (uint32_t)count;
	return lookup_cache_add(symbolizer, dso, lookup);
}

/*
 * The name that the user asked for, even of an IFUNC's implementation, unless another alias has
 * fewer leading underscores.
 * Under --calls a function is also a caller, and must have one name as both.
 */
static const char *probe_symbol(struct dso *dso, const struct probe *probe)
{
	const char *found = symbol_table_find(dso_symbols(dso), probe->address);
	const char *recorded = probe->raw_symbol;

	if (found == NULL)
		return recorded;
	if (recorded[0] == '\0' || probe->role == PROFILE_ROLE_CALLS)
		return found;
	return strspn(recorded, "_") <= strspn(found, "_") ? recorded : found;
}

bool lookup_is_needless(struct dso *dso, const struct probe *probe)
{
	return probe->role == PROFILE_ROLE_CALLS && probe->hits == 0 && probe->refused == NULL &&
	       lookup_cached(dso, LOOKUP_PROBE, probe->address) == NULL &&
	       !(dso_open(dso) && dso->has_dwarf);
}

const struct lookup *lookup_probe(struct symbolizer *symbolizer, struct dso *dso,
				  const struct probe *probe)
{
	struct lookup lookup = {LOOKUP_PROBE, .address = probe->address};
	struct source_frame sources[MAX_INLINED];
	const struct lookup *known = lookup_cached(dso, lookup.kind, lookup.address);
	/* For a function that the user chose, read DWARF now, to warn of inlined copies. */
	const bool chosen =
		strcmp(probe->heap, MALLOC_HEAP) != 0 && strcmp(probe->heap, MAPPING_HEAP) != 0;

	if (!needs_lookup(symbolizer, dso, known))
		return known;
	if (chosen && defers_debug_info(symbolizer, dso))
		dso_debug_info(dso);
	struct source_frame *source = &sources[find_sources(symbolizer, dso, &lookup, sources) - 1];

	use_symbol(source, probe_symbol(dso, probe));
	const struct named_frame frame = frame_for_source(symbolizer, dso, source, probe->address);

	if (lookup.is_final)
		lookup.inlined = dso_inlined(dso, probe->address, chosen);
	lookup.frames = &frame;
	lookup.frame_count = 1;
	return lookup_cache_add(symbolizer, dso, lookup);
}
