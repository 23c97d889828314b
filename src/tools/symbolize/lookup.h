/* From an address in a dso to its frames. Each result is cached in the dso. */
#pragma once

#include "symbolize/dso.h"
#include "symbolize/symbolizer.h"

/* These return NULL if the address is not cached and the dso's files cannot be opened. */
const struct lookup *lookup_site(struct symbolizer *symbolizer, struct dso *dso, struct site site);
const struct lookup *lookup_probe(struct symbolizer *symbolizer, struct dso *dso,
				  const struct probe *probe);

/* The cached result for the site or the probe, or NULL. Opens no file. */
const struct lookup *lookup_cached(const struct dso *dso, enum lookup_kind kind, uint64_t address);

/* The address that stands for a site: a return address is named by its call. */
static inline uint64_t lookup_address(struct site site)
{
	return site.address - (site.kind == PROFILE_SITE_RETURN);
}

static inline bool lookup_has_name(const struct lookup *lookup)
{
	return !name_is_address(lookup->frames[lookup->frame_count - 1].name);
}

static inline bool lookup_has_file(const struct lookup *lookup)
{
	return lookup->frames[0].file[0] != '\0';
}

/* Positive if `a` tells more of the address than `b`, and negative if less. */
int lookup_compare_detail(const struct lookup *a, const struct lookup *b);

/* Adds a result unless the cached one is as good, and returns the one kept. Copies its frames. */
const struct lookup *lookup_cache_add(struct symbolizer *symbolizer, struct dso *dso,
				      struct lookup lookup);

/* A frame with no file, named after a raw symbol, or after its address if that is NULL or empty. */
struct named_frame frame_for_symbol(struct symbolizer *symbolizer, const char *symbol,
				    uint64_t address, const char *module_name);

/* Most functions under --calls are never called. Without DWARF, their records say all there is. */
bool lookup_is_needless(struct dso *dso, const struct probe *probe);
