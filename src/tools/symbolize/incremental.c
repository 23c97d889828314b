/* Names a profile's probes and sites in small steps, while its program runs. */
#include "os/syscall.h"
#include "symbolize/dso.h"
#include "util/xalloc.h"

#include <stdlib.h>
#include <string.h>

#define REFS_PER_UNIT (PROFILE_UNIT / PROFILE_REF_BYTES)
/* Reading the clock takes as long as a quick lookup. */
#define LOOKUPS_PER_CLOCK 16

struct advance {
	/* One reading of the file, kept until all that it holds is named. */
	struct profile outline;
	struct binary **binaries; /* NULL between readings */
	size_t next;              /* the sites are numbered after the probes */

	/* By unit of the file: how far it is named. A unit has one writer, who only appends. */
	uint8_t *named;
	size_t unit_count;
};

/* Says whether the item is met for the first time. */
static bool take(struct advance *advance, profile_ref ref)
{
	const size_t unit = ref / REFS_PER_UNIT;
	const size_t known = advance->unit_count;

	if (unit >= known) {
		advance->unit_count = 2 * unit + 1;
		advance->named = memory_resize(advance->named, advance->unit_count, 1);
		memset(advance->named + known, 0, advance->unit_count - known);
	}
	if (ref % REFS_PER_UNIT < advance->named[unit])
		return false;
	advance->named[unit] = (uint8_t)(ref % REFS_PER_UNIT + 1);
	return true;
}

/* Returns whether there was anything to look up. */
static bool name_next(struct namer *namer, struct advance *advance)
{
	const struct profile *profile = &advance->outline;
	const size_t number = advance->next++;

	if (number < profile->probe_count) {
		const struct probe *probe = &profile->probes[number];

		if (probe->module == NO_INDEX || probe_is_sampler(probe) ||
		    !take(advance, probe->ref))
			return false;
		binary_probe(namer, advance->binaries[probe->module], probe);
		return true;
	}
	const struct site site = profile_site(profile, (uint32_t)(number - profile->probe_count));

	if (site.kind == PROFILE_SITE_SCRIPT || site.owner == NO_INDEX || !take(advance, site.ref))
		return false;
	binary_site(namer, advance->binaries[site.owner], site);
	return true;
}

static void end_reading(struct advance *advance)
{
	profile_deinit(&advance->outline);
	free((void *)advance->binaries);
	advance->binaries = NULL;
	advance->next = 0;
}

bool namer_advance(struct namer *namer, const char *path, uint64_t budget_ns)
{
	const uint64_t deadline = sys_clock_ns(CLOCK_MONOTONIC) + budget_ns;
	struct error ignored;

	if (namer->advance == NULL)
		namer->advance = NEW_ARRAY(struct advance, 1);
	struct advance *advance = namer->advance;
	const struct profile *outline = &advance->outline;

	if (advance->binaries == NULL && profile_init_outline(&advance->outline, path, &ignored))
		advance->binaries = namer_binaries(namer, outline);
	for (size_t lookups = 0; advance->next < outline->probe_count + outline->site_count;)
		if (name_next(namer, advance) && lookups++ % LOOKUPS_PER_CLOCK == 0 &&
		    sys_clock_ns(CLOCK_MONOTONIC) >= deadline)
			return true;
	end_reading(advance);
	return false;
}

void advance_free(struct advance *advance)
{
	if (advance == NULL)
		return;
	end_reading(advance);
	free(advance->named);
	free(advance);
}
