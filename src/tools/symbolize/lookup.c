#include "symbolize/lookup.h"

#include "base/demangle.h"
#include "util/xalloc.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static bool defers_debug_info(const struct symbolizer *symbolizer, const struct dso *dso)
{
	return symbolizer->effort == SYMBOLIZE_QUICK && !dso->debug_info_tried &&
	       dso->is_system_debug;
}

const struct lookup *lookup_cache_add(struct symbolizer *symbolizer, struct dso *dso,
				      struct lookup lookup)
{
	const size_t size = lookup.frame_count * sizeof(struct named_frame);
	const uint32_t fresh = (uint32_t)dso->lookup_count;
	const uint32_t index =
		map_intern(&dso->lookups_by_address, lookup.address, lookup.kind, fresh);

	if (index != fresh && (lookup.is_partial || !dso->lookups[index].is_partial))
		return &dso->lookups[index];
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
	char name[DEMANGLE_BYTES];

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

	if (known >= fresh)
		APPEND(symbolizer->demangled, symbolizer->demangled_count) =
			demangle(stem, DEMANGLE_PARAMETERS, name, sizeof(name))
				? string_clean(texts, name)
				: frame.symbol;
	frame.name = symbolizer->demangled[known];
	return frame;
}

static void set_source(struct symbolizer *symbolizer, struct named_frame *frame,
		       const struct source_frame *source)
{
	if (source->file == NULL)
		return;
	frame->line = source->line;
	if (source->file[0] != '/' && source->directory != NULL && source->directory[0] == '/')
		frame->file = string_format(&symbolizer->strings, "%s/%s", source->directory,
					    source->file);
	else
		frame->file = string_clean(&symbolizer->strings, source->file);
}

/* Stores the function's start if it has no symbol. Never takes the nearest symbol instead. */
static const char *symbol_at(struct dso *dso, uint64_t address, uint64_t *start)
{
	const char *symbol = symbol_table_find(&dso->symbols, address);
	uint64_t found = 0;

	if (symbol != NULL || !image_unwind_start(&dso->main, address, &found))
		return symbol;
	*start = found;
	return symbol_table_find(&dso->symbols, found);
}

/* The cached result, if any. `settled` is false if a new lookup could add to it. */
static const struct lookup *recall(const struct symbolizer *symbolizer, struct dso *dso,
				   struct lookup key, bool *settled)
{
	const uint32_t index = map_get(&dso->lookups_by_address, key.address, key.kind);
	const struct lookup *known = index != MAP_ABSENT ? &dso->lookups[index] : NULL;

	if (known == NULL)
		*settled = !dso_open(dso, symbolizer->sysroot);
	else
		*settled = !known->is_partial || !dso_open(dso, symbolizer->sysroot) ||
			   dso->main.elf == NULL || defers_debug_info(symbolizer, dso) ||
			   dso_debug_info(dso) == NULL;
	return known;
}

static size_t find_sources(const struct symbolizer *symbolizer, struct dso *dso,
			   struct lookup *lookup, struct source_frame sources[MAX_INLINED])
{
	lookup->is_partial = defers_debug_info(symbolizer, dso);
	struct debug_info *info = lookup->is_partial ? NULL : dso_debug_info(dso);

	sources[0] = (struct source_frame){0};
	const size_t count = info != NULL ? debug_info_frames(info, lookup->address, sources) : 0;

	return MAX_OF(count, 1);
}

const struct lookup *lookup_site(struct symbolizer *symbolizer, struct dso *dso, struct site site)
{
	struct lookup lookup = {LOOKUP_SITE,
				.address = site.address - (site.kind == PROFILE_SITE_RETURN)};
	struct source_frame sources[MAX_INLINED];
	struct named_frame frames[MAX_INLINED];
	uint64_t start = site.address;
	bool settled = false;
	const struct lookup *known = recall(symbolizer, dso, lookup, &settled);

	if (settled)
		return known;
	const size_t count = find_sources(symbolizer, dso, &lookup, sources);
	const char *symbol = symbol_at(dso, lookup.address, &start);

	if (symbol != NULL)
		sources[count - 1].symbol = symbol;
	for (size_t i = 0; i < count; i++) {
		frames[i] =
			frame_for_symbol(symbolizer, sources[i].symbol, start, dso->module.name);
		set_source(symbolizer, &frames[i], &sources[i]);
	}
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
	const char *found = symbol_table_find(&dso->symbols, probe->address);
	const char *recorded = probe->raw_symbol;

	if (found == NULL)
		return recorded;
	if (recorded[0] == '\0' || probe->role == PROFILE_ROLE_CALLS)
		return found;
	return strspn(recorded, "_") <= strspn(found, "_") ? recorded : found;
}

const struct lookup *lookup_probe(struct symbolizer *symbolizer, struct dso *dso,
				  const struct probe *probe)
{
	struct lookup lookup = {LOOKUP_PROBE, .address = probe->address};
	struct source_frame sources[MAX_INLINED];
	bool settled = false;
	const struct lookup *known = recall(symbolizer, dso, lookup, &settled);
	/* For a function that the user chose, read DWARF now, to warn of inlined copies. */
	const bool chosen = strcmp(probe->heap, "malloc") != 0;

	if (settled)
		return known;
	if (chosen)
		dso_debug_info(dso);
	const size_t count = find_sources(symbolizer, dso, &lookup, sources);
	struct named_frame frame = frame_for_symbol(symbolizer, probe_symbol(dso, probe),
						    probe->address, dso->module.name);

	set_source(symbolizer, &frame, &sources[count - 1]);
	if (dso->debug_info != NULL)
		lookup.inlined = debug_info_inlined(dso->debug_info, probe->address, chosen);
	lookup.frames = &frame;
	lookup.frame_count = 1;
	return lookup_cache_add(symbolizer, dso, lookup);
}
