#include "report/store_names.h"

#include "symbolize/debuginfod_client.h"
#include "symbolize/lookup.h"
#include "symbolize/symbol_cache.h"
#include "util/xalloc.h"

#include <string.h>

#define PREFIX "trapprof-report: "

/* How many of a dso's distinct addresses... */
struct symbol_gain {
	size_t addresses;
	size_t named, with_lines; /* ...had no name, or no line, in the profile and have one now */
	size_t changed;           /* ...are to be stored otherwise than they are */
	size_t unnamed;
};

static bool is_same(const struct lookup *a, const struct lookup *b)
{
	if (a->frame_count != b->frame_count || a->is_partial != b->is_partial ||
	    a->inlined != b->inlined)
		return false;
	for (size_t i = 0; i < a->frame_count; i++)
		if (strcmp(a->frames[i].name, b->frames[i].name) != 0 ||
		    strcmp(a->frames[i].file, b->frames[i].file) != 0 ||
		    a->frames[i].line != b->frames[i].line)
			return false;
	return true;
}

static void add_gain(struct symbol_gain *gain, const struct lookup *now,
		     const struct lookup *before)
{
	gain->addresses++;
	gain->unnamed += now == NULL || !lookup_has_name(now);
	if (now == NULL)
		return;
	gain->named += lookup_has_name(now) && (before == NULL || !lookup_has_name(before));
	gain->with_lines += lookup_has_file(now) && (before == NULL || !lookup_has_file(before));
	gain->changed += before == NULL || !is_same(now, before);
}

/* Both arrays are by module. Each dso's gain is at the first module that it stands for. */
struct gain_count {
	struct dso **now, **before;
	struct symbol_gain *gains;
	struct map first_module, seen;
};

static void count_address(struct gain_count *count, uint32_t module, enum lookup_kind kind,
			  uint64_t address)
{
	const uint32_t first =
		map_intern(&count->first_module, (uintptr_t)count->now[module], 0, module);
	const uint32_t fresh = (uint32_t)count->seen.count;

	if (map_intern(&count->seen, (uint64_t)first << 32 | kind, address, fresh) == fresh)
		add_gain(&count->gains[first], lookup_cached(count->now[module], kind, address),
			 lookup_cached(count->before[module], kind, address));
}

/* By module, against what the profile alone holds. Free the result. */
static struct symbol_gain *count_gains(const struct profile *profile, struct dso **dsos)
{
	struct symbolizer *stored = symbolizer_new(SYMBOLIZE_QUICK, NULL);
	AUTO(memory_release) struct dso **before = symbolizer_dsos(stored, profile);
	struct gain_count count = {.now = dsos,
				   .before = before,
				   .gains = NEW_ARRAY(struct symbol_gain, profile->module_count)};

	symbol_cache_load(stored, profile);
	for (uint32_t i = 0; i < profile->site_count; i++) {
		const struct site site = profile_site(profile, i);

		if (site.kind != PROFILE_SITE_SCRIPT && site.owner != NO_INDEX)
			count_address(&count, site.owner, LOOKUP_SITE, lookup_address(site));
	}
	for (size_t i = 0; i < profile->probe_count; i++)
		if (profile->probes[i].module != NO_INDEX &&
		    !probe_is_sampler(&profile->probes[i]) &&
		    !lookup_is_needless(dsos[profile->probes[i].module], &profile->probes[i]))
			count_address(&count, profile->probes[i].module, LOOKUP_PROBE,
				      profile->probes[i].address);
	map_deinit(&count.first_module);
	map_deinit(&count.seen);
	symbolizer_free(stored);
	return count.gains;
}

static void write_gain(FILE *out, struct string_table *texts, const struct dso *dso,
		       const struct symbol_gain *gain)
{
	const char *source = dso->debug.path != NULL ? dso->debug.path : dso->main.path;
	const struct build_id id = module_build_id(&dso->module.record);

	if (gain->named + gain->with_lines > 0)
		fprintf(out,
			PREFIX "%s: of %zu addresses, %zu gained a name and %zu a line, from %s\n",
			dso->module.name, gain->addresses, gain->named, gain->with_lines,
			string_clean(texts, source != NULL ? source : "the kernel"));
	if (gain->unnamed > 0)
		fprintf(out, PREFIX "%s: of %zu addresses, %zu still have no name (%s%s)\n",
			dso->module.path, gain->addresses, gain->unnamed,
			id.size > 0 ? "build id " : "no build id", build_id_text(id).text);
}

static bool store_one(struct symbolizer *symbolizer, const struct input *input, FILE *out,
		      bool *has_unnamed, struct error *err)
{
	const struct profile *profile = &input->profile;
	AUTO(memory_release) struct dso **dsos = symbolizer_dsos(symbolizer, profile);
	AUTO(memory_release) struct symbol_gain *gains = count_gains(profile, dsos);
	size_t changed = 0;

	for (size_t i = 0; i < profile->module_count; i++)
		changed += gains[i].changed;
	if (!symbol_cache_may_store(profile, err) ||
	    (changed > 0 && !symbol_cache_store(symbolizer, profile, err)))
		return false;
	if (!generated_code_store(&input->names.generated, profile, err))
		return false;
	changed += input->names.generated.unstored;
	for (size_t i = 0; i < profile->module_count; i++) {
		write_gain(out, &symbolizer->strings, dsos[i], &gains[i]);
		*has_unnamed |= gains[i].unnamed > 0;
	}
	fprintf(out,
		changed > 0 ? PREFIX "stored the names in %s\n"
			    : PREFIX "found nothing new for %s\n",
		profile->path);
	return true;
}

bool store_names(const struct inputs *inputs, FILE *messages, struct error *err)
{
	const char *problem = inputs->symbolizer->search.problem;
	bool has_unnamed = false;

	if (problem != NULL)
		fprintf(messages, PREFIX "warning: %s\n", problem);
	for (size_t i = 0; i < inputs->count - inputs->has_base; i++)
		if (!store_one(inputs->symbolizer, &inputs->files[i], messages, &has_unnamed, err))
			return false;
	if (has_unnamed)
		fprintf(messages,
			PREFIX
			"for the rest, install their debug packages%s or add --debug-dir=DIR\n",
			debuginfod_has_servers() ? "" : ", set DEBUGINFOD_URLS");
	return true;
}
