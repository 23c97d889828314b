/* Names stored in the profile itself, so that reports work once the program's files are gone. */
#pragma once

#include "symbolize/symbolizer.h"

/* After symbolizer_dsos: adds the stored lookups to the dsos. False if they are damaged. */
bool symbol_cache_load(struct symbolizer *symbolizer, const struct profile *profile);

/* After names_init: appends the lookups to the profile's file, which may still have writers. */
bool symbol_cache_store(struct symbolizer *symbolizer, const struct profile *profile,
			struct error *err);

/* False if the file is cut short. */
bool symbol_cache_may_store(const struct profile *profile, struct error *err);
