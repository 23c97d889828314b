#include "symbolize/incremental.h"

#include "os/syscall.h"
#include "symbolize/held_files.h"
#include "symbolize/lookup.h"
#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

#define REFS_PER_UNIT (PROFILE_UNIT / PROFILE_REF_BYTES)
/* Reading the clock takes as long as a quick lookup. */
#define LOOKUPS_PER_CLOCK 16

/* Returns false if the item was marked already. */
static bool mark_named(struct incremental *incremental, profile_ref ref)
{
	const size_t unit = ref / REFS_PER_UNIT;
	const size_t known = incremental->unit_count;

	if (unit >= known) {
		incremental->unit_count = 2 * unit + 1;
		incremental->named = memory_resize(incremental->named, incremental->unit_count, 1);
		memset(incremental->named + known, 0, incremental->unit_count - known);
	}
	if (ref % REFS_PER_UNIT < incremental->named[unit])
		return false;
	incremental->named[unit] = (uint8_t)(ref % REFS_PER_UNIT + 1);
	return true;
}

/* Returns whether there was anything to look up. */
static bool name_next(struct symbolizer *symbolizer, struct incremental *incremental)
{
	const struct profile *profile = &incremental->outline;
	const size_t number = incremental->next++;

	if (number < profile->probe_count) {
		const struct probe *probe = &profile->probes[number];

		if (probe->module == NO_INDEX || probe_is_sampler(probe) ||
		    !mark_named(incremental, probe->ref) ||
		    lookup_is_needless(incremental->dsos[probe->module], probe))
			return false;
		lookup_probe(symbolizer, incremental->dsos[probe->module], probe);
		return true;
	}
	const struct site site = profile_site(profile, (uint32_t)(number - profile->probe_count));

	if (site.kind == PROFILE_SITE_SCRIPT || site.owner == NO_INDEX ||
	    !mark_named(incremental, site.ref))
		return false;
	lookup_site(symbolizer, incremental->dsos[site.owner], site);
	return true;
}

/* Before any site is in them: an upgrade may replace the system's files during a long run. */
static void hold_modules(const struct incremental *incremental, struct held_files *held)
{
	const struct profile *outline = &incremental->outline;
	const pid_t pid = outline->process_count > 0 ? (pid_t)outline->processes[0].pid : 0;

	for (size_t i = 0; held != NULL && i < outline->module_count; i++) {
		struct dso *dso = incremental->dsos[i];

		if (!dso->was_sought && dso->module.raw_path[0] == '/')
			held_files_take(held, &dso->module.record, dso->module.raw_path, pid);
		dso->was_sought = true;
	}
}

static void close_outline(struct incremental *incremental)
{
	profile_deinit(&incremental->outline);
	free((void *)incremental->dsos);
	incremental->dsos = NULL;
	incremental->next = 0;
}

bool incremental_step(struct incremental *incremental, struct symbolizer *symbolizer,
		      const char *path, uint64_t budget_ns)
{
	const uint64_t deadline = sys_clock_ns(CLOCK_MONOTONIC) + budget_ns;
	struct error ignored;

	const struct profile *outline = &incremental->outline;

	if (incremental->dsos == NULL) {
		if (!profile_init_outline(&incremental->outline, path, &ignored)) {
			close_outline(incremental);
			return false;
		}
		incremental->dsos = symbolizer_dsos(symbolizer, outline);
		hold_modules(incremental, symbolizer->search.options.held);
	}
	for (size_t lookups = 0; incremental->next < outline->probe_count + outline->site_count;)
		if (name_next(symbolizer, incremental) && lookups++ % LOOKUPS_PER_CLOCK == 0 &&
		    sys_clock_ns(CLOCK_MONOTONIC) >= deadline)
			return true;
	close_outline(incremental);
	return false;
}

void incremental_deinit(struct incremental *incremental)
{
	close_outline(incremental);
	free(incremental->named);
}
