/* From an address in a dso to its frames. Each result is cached in the dso. */
#pragma once

#include "symbolize/dso.h"
#include "symbolize/symbolizer.h"

/* These return NULL if the address is not cached and the dso's files cannot be opened. */
const struct lookup *lookup_site(struct symbolizer *symbolizer, struct dso *dso, struct site site);
const struct lookup *lookup_probe(struct symbolizer *symbolizer, struct dso *dso,
				  const struct probe *probe);

/* Adds a result, or replaces a partial one, and returns the one that is kept. Copies its frames. */
const struct lookup *lookup_cache_add(struct symbolizer *symbolizer, struct dso *dso,
				      struct lookup lookup);

/* A frame with no file, named after a raw symbol, or after its address if that is NULL or empty. */
struct named_frame frame_for_symbol(struct symbolizer *symbolizer, const char *symbol,
				    uint64_t address, const char *module_name);
