#include "symbolize/names.h"

#include "symbolize/alloc_wrappers.h"
#include "symbolize/lookup.h"
#include "symbolize/symbol_cache.h"
#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

#define MAX_LISTED 3
/* How the files start of the core methods that are written in Ruby. */
#define RUBY_CORE "<internal:"

struct naming {
	struct names *names;
	struct symbolizer *symbolizer;
	const struct profile *profile;
	struct dso **dsos;
	struct map warned;
	struct map wrappers;         /* (name, the rest of a frame): whether it is one */
	struct map marked_by_lookup; /* processes repeat each other's sites */
	struct named_frame *scripts;
	struct options wrapper_rules; /* only `rules`, and of those only the wrappers */
	const char *empty;
};

static void warn(struct naming *naming, const char *text)
{
	struct names *names = naming->names;
	const uint32_t fresh = (uint32_t)names->warning_count;

	if (map_intern(&naming->warned, (uintptr_t)text, 0, fresh) == fresh)
		APPEND(names->warnings, names->warning_count) = text;
}

static void warn_of_file(struct naming *naming, const struct dso *dso)
{
	if (dso->module.path[0] != '/')
		return;
	naming->names->files_missing = true;
	warn(naming,
	     string_format(
		     &naming->symbolizer->strings,
		     "%s %s, so its functions are shown as addresses; "
		     "--sysroot=DIR says where the recorded files are",
		     dso->module.path,
		     dso->outcome == IMAGE_MISSING
			     ? "cannot be read"
			     : "has changed since it was recorded (another build id or file)"));
}

static void warn_of_unread(struct naming *naming)
{
	for (size_t i = 0; i < naming->profile->module_count; i++) {
		struct dso *dso = naming->dsos[i];

		if (dso_problem(dso) != NULL)
			warn(naming, string_format(&naming->symbolizer->strings,
						   "some names or lines of %s are missing, since "
						   "its debug information cannot be read: %s",
						   dso->module.path, dso_problem(dso)));
	}
}

static struct named_frame *new_frames(struct naming *naming, size_t count)
{
	return memory_checked(
		arena_alloc(&naming->names->arena, count * sizeof(struct named_frame)));
}

static struct named_site single_frame(struct naming *naming, struct named_frame frame,
				      const char *module)
{
	struct named_frame *copy = new_frames(naming, 1);

	*copy = frame;
	return (struct named_site){copy, 1, module, SITE_ORDINARY};
}

static struct named_frame synthetic_frame(const struct naming *naming, const char *name,
					  const char *file, uint32_t line)
{
	struct string_table *texts = &naming->symbolizer->strings;

	name = string_clean(texts, name[0] != '\0' ? name : "[unknown]");
	return (struct named_frame){name, name, string_intern(texts, file), line, false};
}

static bool is_wrapper(struct naming *naming, const struct named_frame *frame,
		       const struct dso *dso)
{
	const uint64_t key = hash64_pair(hash64_pair((uintptr_t)frame->file, (uintptr_t)dso),
					 (uintptr_t)frame->symbol);
	const uint32_t known = map_get(&naming->wrappers, (uintptr_t)frame->name, key);

	if (known != MAP_ABSENT)
		return known;
	return map_intern(&naming->wrappers, (uintptr_t)frame->name, key,
			  frame_is_wrapper(frame, &dso->module, &naming->wrapper_rules));
}

static struct named_site name_native_site(struct naming *naming, struct site site, uint32_t number)
{
	struct dso *dso = naming->dsos[site.owner];
	const struct lookup *lookup = lookup_site(naming->symbolizer, dso, site);

	if (lookup == NULL) {
		warn_of_file(naming, dso);
		return single_frame(
			naming,
			frame_for_symbol(naming->symbolizer, NULL, site.address, dso->module.name),
			dso->module.path);
	}
	if (site.is_function) {
		struct named_frame frame = lookup->frames[lookup->frame_count - 1];

		frame.line = 0;
		return single_frame(naming, frame, dso->module.path);
	}
	const uint32_t first =
		map_intern(&naming->marked_by_lookup, (uintptr_t)lookup->frames, 0, number);

	if (first != number)
		return naming->names->sites[first];
	struct named_frame *frames = new_frames(naming, lookup->frame_count);

	for (size_t i = 0; i < lookup->frame_count; i++) {
		frames[i] = lookup->frames[i];
		frames[i].is_wrapper = is_wrapper(naming, &frames[i], dso);
	}
	return (struct named_site){frames, lookup->frame_count, dso->module.path, SITE_ORDINARY};
}

static struct named_frame script_frame(struct naming *naming, uint32_t index)
{
	const struct script_frame *script = &naming->profile->script_frames[index];

	if (naming->scripts[index].name == NULL)
		naming->scripts[index] =
			synthetic_frame(naming, script->name, script->file, script->first_line);
	return naming->scripts[index];
}

static struct named_site name_site(struct naming *naming, uint32_t number)
{
	const struct site site = profile_site(naming->profile, number);
	const bool is_script = site.kind == PROFILE_SITE_SCRIPT;

	if (site.owner == NO_INDEX)
		return single_frame(naming,
				    synthetic_frame(naming, is_script ? "" : GENERATED_CODE, "", 0),
				    naming->empty);
	if (!is_script)
		return name_native_site(naming, site, number);
	struct named_frame frame = script_frame(naming, site.owner);

	frame.line = (uint32_t)site.address;

	struct named_site named = single_frame(naming, frame, naming->empty);

	if (site.is_mixed)
		named.role = SITE_MIXED;
	else if (frame.file[0] == '\0' || strncmp(frame.file, RUBY_CORE, strlen(RUBY_CORE)) == 0)
		named.role = SITE_CORE_METHOD;
	naming->names->has_mixed_sites |= site.is_mixed;
	return named;
}

/* As their module they keep the name that they had, so that filters on it still match. */
static void name_generated_code(struct naming *naming)
{
	struct string_table *texts = &naming->symbolizer->strings;
	struct generated_code *code = &naming->names->generated;

	generated_code_init(code, naming->profile, naming->symbolizer->search.options.sysroot,
			    texts);
	for (size_t i = 0; i < code->warning_count; i++)
		warn(naming, code->warnings[i]);
	for (size_t i = 0; i < code->count; i++) {
		const struct code_name name = code->sites[i].name;

		if (name.name != NULL)
			naming->names->sites[code->sites[i].site] = single_frame(
				naming, synthetic_frame(naming, name.name, name.file, name.line),
				string_intern(texts, GENERATED_CODE));
	}
}

static struct named_probe name_native_probe(struct naming *naming, const struct probe *probe)
{
	struct dso *dso = naming->dsos[probe->module];
	const bool is_skipped =
		!(naming->profile->header.flags & PROFILE_LISTED) && lookup_is_needless(dso, probe);
	const struct lookup *lookup =
		is_skipped ? NULL : lookup_probe(naming->symbolizer, dso, probe);

	/* The launcher's summary never shows it. */
	if (is_skipped && naming->symbolizer->effort == SYMBOLIZE_QUICK)
		return (struct named_probe){{naming->empty, naming->empty, naming->empty, 0, false},
					    dso->module.path,
					    INLINED_UNKNOWN};
	if (lookup != NULL)
		return (struct named_probe){lookup->frames[0], dso->module.path, lookup->inlined};
	return (struct named_probe){frame_for_symbol(naming->symbolizer, probe->raw_symbol,
						     probe->address, dso->module.name),
				    dso->module.path, INLINED_UNKNOWN};
}

static struct named_probe name_probe(struct naming *naming, const struct probe *probe)
{
	static const char *const samplers[] = {"cpu", "wall", "manual"};
	struct named_probe named = {.module = naming->empty, .inlined = INLINED_NONE};

	if (probe_is_sampler(probe)) {
		named.frame =
			synthetic_frame(naming, samplers[probe->role - PROFILE_ROLE_CPU], "", 0);
	} else if (probe->module != NO_INDEX) {
		named = name_native_probe(naming, probe);
	} else if (probe->script_frame != NO_INDEX) {
		named.frame = script_frame(naming, probe->script_frame);
	} else {
		named.frame = synthetic_frame(naming, probe->raw_symbol, "", 0);
	}
	return named;
}

static void warn_of_refusals(struct naming *naming)
{
	const struct profile *profile = naming->profile;
	struct string_table *texts = &naming->symbolizer->strings;
	AUTO(map_deinit) struct map seen = {0};
	const char *name = NULL;
	const char *reason = NULL;

	for (size_t i = profile->probe_count; i-- > 0;) {
		if (profile->probes[i].refused == NULL)
			continue;
		name = naming->names->probes[i].frame.name;
		reason = profile->probes[i].refused;
		map_intern(&seen, (uintptr_t)name, 0, 0);
	}
	if (seen.count == 1)
		warn(naming, string_format(texts, "%s was refused, so it is not counted: %s", name,
					   reason));
	else if (seen.count > 1)
		warn(naming,
		     string_format(texts,
				   "%zu functions were refused, so they are not counted (see "
				   "--probes), such as %s: %s",
				   seen.count, name, reason));
}

/* --objects probes every allocator that it knows, also one that the program never uses. */
static bool is_of_idle_allocator(const struct profile *profile, const struct probe *probe)
{
	if (strcmp(probe->heap, "malloc") != 0 || (profile->header.flags & PROFILE_LISTED))
		return false;
	for (size_t i = 0; i < profile->probe_count; i++) {
		const struct probe *other = &profile->probes[i];

		if (other->module == probe->module && other->heap == probe->heap &&
		    other->hits != 0)
			return false;
	}
	return true;
}

static void warn_of_inlined_copies(struct naming *naming)
{
	struct string_table *texts = &naming->symbolizer->strings;
	AUTO(map_deinit) struct map seen = {0};
	const char *list = "";
	uint32_t count = 0;

	for (size_t i = 0; i < naming->profile->probe_count; i++) {
		const struct named_probe *probe = &naming->names->probes[i];

		if (probe->inlined != INLINED_SOME || naming->profile->probes[i].refused != NULL ||
		    is_of_idle_allocator(naming->profile, &naming->profile->probes[i]) ||
		    map_intern(&seen, (uintptr_t)probe->frame.name, 0, count) != count)
			continue;
		if (count++ < MAX_LISTED)
			list = string_format(texts, "%s%s%s", list, count > 1 ? ", " : "",
					     probe->frame.name);
	}
	if (count > MAX_LISTED)
		list = string_format(texts, "%s and %u more (see --probes)", list,
				     count - MAX_LISTED);
	if (count > 0)
		warn(naming,
		     string_format(texts,
				   "the compiler inlined copies of %s; calls of those copies "
				   "cannot be counted",
				   list));
}

void names_init(struct names *names, struct symbolizer *symbolizer, const struct profile *profile)
{
	struct naming naming = {
		.names = names,
		.symbolizer = symbolizer,
		.profile = profile,
		.dsos = symbolizer_dsos(symbolizer, profile),
		.scripts = NEW_ARRAY(struct named_frame, profile->script_frame_count),
		.empty = string_intern(&symbolizer->strings, ""),
	};

	*names = (struct names){
		.sites = NEW_ARRAY(struct named_site, profile->site_count),
		.probes = NEW_ARRAY(struct named_probe, profile->probe_count),
	};
	for (size_t i = 0; i < profile->options.rule_count; i++)
		if (profile->options.rules[i].kind == RULE_WRAPPER)
			APPEND(naming.wrapper_rules.rules, naming.wrapper_rules.rule_count) =
				profile->options.rules[i];
	if (!symbol_cache_load(symbolizer, profile))
		warn(&naming, "the names stored in the profile are damaged or cut; the recorded "
			      "files were used for the rest");
	for (size_t i = 0; i < profile->probe_count; i++)
		names->probes[i] = name_probe(&naming, &profile->probes[i]);
	warn_of_refusals(&naming);
	for (uint32_t i = 0; i < profile->site_count; i++)
		names->sites[i] = name_site(&naming, i);
	name_generated_code(&naming);
	warn_of_inlined_copies(&naming);
	warn_of_unread(&naming);
	for (size_t i = 0; i < profile->module_count; i++)
		dso_save_cache(naming.dsos[i]);
	free((void *)naming.dsos);
	free(naming.scripts);
	free(naming.wrapper_rules.rules);
	map_deinit(&naming.warned);
	map_deinit(&naming.wrappers);
	map_deinit(&naming.marked_by_lookup);
}

void names_deinit(struct names *names)
{
	free(names->sites);
	free(names->probes);
	free((void *)names->warnings);
	generated_code_deinit(&names->generated);
	arena_deinit(&names->arena);
	*names = (struct names){0};
}
