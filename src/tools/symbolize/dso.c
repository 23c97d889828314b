#include "symbolize/dso.h"

#include "base/demangle.h"
#include "util/xalloc.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *key_of(struct namer *namer, const struct loaded_file *module)
{
	const struct profile_module *record = &module->record;
	char build[2 * PROFILE_BUILD_ID_BYTES + 1];

	snprintf(build, sizeof(build), "%" PRIu64 "-%" PRIu64, record->file_size,
		 record->file_mtime_ns);
	for (size_t i = 0; i < record->build_id_size; i++)
		snprintf(build + 2 * i, 3, "%02x", record->build_id[i]);
	return pool_format(&namer->texts, "%s %s", build, module->path);
}

static struct binary *binary_for(struct namer *namer, const struct loaded_file *module)
{
	const char *key = key_of(namer, module);
	const uint32_t fresh = (uint32_t)namer->binary_count;
	const uint32_t index = map_intern(&namer->binaries_by_key, (uintptr_t)key, 0, fresh);

	if (index != fresh)
		return namer->binaries[index];
	struct binary *binary = NEW_ARRAY(struct binary, 1);

	binary->key = key;
	binary->module = (struct loaded_file){
		.raw_path = pool_intern(&namer->texts, module->raw_path),
		.raw_loaded_as = pool_intern(&namer->texts, module->raw_loaded_as),
		.path = pool_intern(&namer->texts, module->path),
		.name = pool_intern(&namer->texts, module->name),
		.record = module->record,
	};
	APPEND(namer->binaries, namer->binary_count) = binary;
	return binary;
}

struct binary **namer_binaries(struct namer *namer, const struct profile *profile)
{
	struct binary **binaries = NEW_ARRAY(struct binary *, profile->module_count);

	for (size_t i = 0; i < profile->module_count; i++)
		binaries[i] = binary_for(namer, &profile->modules[i]);
	return binaries;
}

struct binary **namer_distinct_binaries(struct namer *namer, const struct profile *profile,
					size_t *count)
{
	struct binary **binaries = namer_binaries(namer, profile);
	AUTO(map_deinit) struct map seen = {0};

	*count = 0;
	for (size_t i = 0; i < profile->module_count; i++)
		if (map_intern(&seen, (uintptr_t)binaries[i], 0, (uint32_t)*count) == *count)
			binaries[(*count)++] = binaries[i];
	return binaries;
}

bool binary_is_system(const struct binary *binary)
{
	static const char *const prefixes[] = {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib"};

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (strncmp(binary->module.path, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return binary->module.path[0] != '/';
}

bool binary_open(const struct namer *namer, struct binary *binary)
{
	if (!binary->opened) {
		binary->opened = true;
		binary->outcome = image_open_module(&binary->main, &binary->module, namer->sysroot);
		if (image_debug_sections(&binary->main) == DEBUG_NONE)
			image_open_debug(&binary->debug, &binary->module, &binary->main,
					 namer->sysroot);
		if (!symbol_table_add(&binary->symbols, &binary->debug))
			symbol_table_add(&binary->symbols, &binary->main);
		binary->is_system_debug = binary_is_system(binary) &&
					  !binary->module.record.is_executable &&
					  image_debug_sections(&binary->debug) == DEBUG_COMPRESSED;
	}
	return binary->main.elf != NULL || binary->debug.elf != NULL;
}

struct debug_info *binary_debug_info(struct binary *binary)
{
	const struct image *image = binary->debug.elf != NULL ? &binary->debug : &binary->main;

	if (!binary->debug_info_tried && image_debug_sections(image) != DEBUG_NONE)
		binary->debug_info = debug_info_new(image);
	binary->debug_info_tried = true;
	return binary->debug_info;
}

static bool leaves_debug_info(const struct namer *namer, const struct binary *binary)
{
	return namer->effort == NAMING_QUICK && !binary->debug_info_tried &&
	       binary->is_system_debug;
}

const struct lookup *binary_remember(struct namer *namer, struct binary *binary,
				     struct lookup lookup)
{
	const size_t size = lookup.frame_count * sizeof(struct named_frame);
	const uint32_t fresh = (uint32_t)binary->lookup_count;
	const uint32_t index =
		map_intern(&binary->lookups_by_address, lookup.address, lookup.kind, fresh);

	if (index != fresh && (lookup.is_partial || !binary->lookups[index].is_partial))
		return &binary->lookups[index];
	lookup.frames =
		memcpy(memory_checked(arena_alloc(&namer->frames, size)), lookup.frames, size);
	if (index >= fresh)
		APPEND(binary->lookups, binary->lookup_count) = lookup;
	binary->lookups[index] = lookup;
	return &binary->lookups[index];
}

struct named_frame binary_frame(struct namer *namer, const char *symbol, uint64_t address,
				const char *module_name)
{
	struct pool *texts = &namer->texts;
	struct named_frame frame = {.file = pool_intern(texts, "")};
	char name[DEMANGLE_BYTES];

	if (symbol == NULL || symbol[0] == '\0') {
		frame.name =
			pool_format(texts, "0x%" PRIx64 "@%.*s", address, NAME_MAX, module_name);
		frame.symbol = frame.name;
		return frame;
	}
	AUTO(memory_release)
	char *stem = memory_checked(strndup(symbol, symbol_stem(symbol, NULL)));

	frame.symbol = pool_clean(texts, stem[0] != '\0' ? stem : symbol);
	frame.name = frame.symbol;
	if (!symbol_is_mangled(stem))
		return frame;
	const uint32_t fresh = (uint32_t)namer->demangled_count;
	const uint32_t known =
		map_intern(&namer->demangled_by_symbol, (uintptr_t)frame.symbol, 0, fresh);

	if (known >= fresh)
		APPEND(namer->demangled, namer->demangled_count) =
			demangle(stem, DEMANGLE_PARAMETERS, name, sizeof(name))
				? pool_clean(texts, name)
				: frame.symbol;
	frame.name = namer->demangled[known];
	return frame;
}

static void set_source(struct namer *namer, struct named_frame *frame,
		       const struct source_frame *source)
{
	if (source->file == NULL)
		return;
	frame->line = source->line;
	if (source->file[0] != '/' && source->directory != NULL && source->directory[0] == '/')
		frame->file = pool_format(&namer->texts, "%s/%s", source->directory, source->file);
	else
		frame->file = pool_clean(&namer->texts, source->file);
}

/* Stores the function's start if it has no symbol. Never takes the nearest symbol instead. */
static const char *symbol_at(struct binary *binary, uint64_t address, uint64_t *start)
{
	const char *symbol = symbol_table_find(&binary->symbols, address);
	uint64_t found = 0;

	if (symbol != NULL || !image_unwind_start(&binary->main, address, &found))
		return symbol;
	*start = found;
	return symbol_table_find(&binary->symbols, found);
}

/* What is known already, and whether looking again could add to it. */
static const struct lookup *recall(const struct namer *namer, struct binary *binary,
				   struct lookup key, bool *settled)
{
	const uint32_t index = map_get(&binary->lookups_by_address, key.address, key.kind);
	const struct lookup *known = index != MAP_ABSENT ? &binary->lookups[index] : NULL;

	if (known == NULL)
		*settled = !binary_open(namer, binary);
	else
		*settled = !known->is_partial || !binary_open(namer, binary) ||
			   binary->main.elf == NULL || leaves_debug_info(namer, binary) ||
			   binary_debug_info(binary) == NULL;
	return known;
}

static size_t find_sources(const struct namer *namer, struct binary *binary, struct lookup *lookup,
			   struct source_frame sources[MAX_INLINED])
{
	lookup->is_partial = leaves_debug_info(namer, binary);
	struct debug_info *info = lookup->is_partial ? NULL : binary_debug_info(binary);

	sources[0] = (struct source_frame){0};
	const size_t count = info != NULL ? debug_info_frames(info, lookup->address, sources) : 0;

	return MAX_OF(count, 1);
}

const struct lookup *binary_site(struct namer *namer, struct binary *binary, struct site site)
{
	struct lookup lookup = {LOOKUP_SITE,
				.address = site.address - (site.kind == PROFILE_SITE_RETURN)};
	struct source_frame sources[MAX_INLINED];
	struct named_frame frames[MAX_INLINED];
	uint64_t start = site.address;
	bool settled = false;
	const struct lookup *known = recall(namer, binary, lookup, &settled);

	if (settled)
		return known;
	const size_t count = find_sources(namer, binary, &lookup, sources);
	const char *symbol = symbol_at(binary, lookup.address, &start);

	if (symbol != NULL)
		sources[count - 1].symbol = symbol;
	for (size_t i = 0; i < count; i++) {
		frames[i] = binary_frame(namer, sources[i].symbol, start, binary->module.name);
		set_source(namer, &frames[i], &sources[i]);
	}
	lookup.frames = frames;
	lookup.frame_count = (uint32_t)count;
	return binary_remember(namer, binary, lookup);
}

/*
 * The name that the user asked for, even of an IFUNC's implementation, unless another is plainer.
 * Under --calls a function is also a caller, and must have one name as both.
 */
static const char *probe_symbol(struct binary *binary, const struct probe *probe)
{
	const char *found = symbol_table_find(&binary->symbols, probe->address);
	const char *recorded = probe->raw_symbol;

	if (found == NULL)
		return recorded;
	if (recorded[0] == '\0' || probe->role == PROFILE_ROLE_CALLS)
		return found;
	return strspn(recorded, "_") <= strspn(found, "_") ? recorded : found;
}

const struct lookup *binary_probe(struct namer *namer, struct binary *binary,
				  const struct probe *probe)
{
	struct lookup lookup = {LOOKUP_PROBE, .address = probe->address};
	struct source_frame sources[MAX_INLINED];
	bool settled = false;
	const struct lookup *known = recall(namer, binary, lookup, &settled);
	/* Whoever names a function is told of its inlined copies at once, whatever that takes. */
	const bool chosen = strcmp(probe->heap, "malloc") != 0;

	if (settled)
		return known;
	if (chosen)
		binary_debug_info(binary);
	const size_t count = find_sources(namer, binary, &lookup, sources);
	struct named_frame frame = binary_frame(namer, probe_symbol(binary, probe), probe->address,
						binary->module.name);

	set_source(namer, &frame, &sources[count - 1]);
	if (binary->debug_info != NULL)
		lookup.inlined = debug_info_inlined(binary->debug_info, probe->address, chosen);
	lookup.frames = &frame;
	lookup.frame_count = 1;
	return binary_remember(namer, binary, lookup);
}
