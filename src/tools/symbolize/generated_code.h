/*
 * Names the sites that lie in no module: from the names stored in the profile, or else from the
 * perf map of the process that was there.
 */
#pragma once

#include "base/error.h"
#include "symbolize/perf_map.h"

#define GENERATED_CODE "[generated code]"

struct generated_site {
	uint64_t address;
	uint32_t site, process;
	struct code_name name; /* `name.name` is NULL if none is known */
	bool is_stored;
	bool is_reused; /* functions of different names have lain there */
};

struct generated_code {
	struct generated_site *sites;
	size_t count;
	size_t unstored; /* sites that have been named from a map */
	const char **warnings;
	size_t warning_count;
};

static inline bool site_is_generated(struct site site)
{
	return site.kind != PROFILE_SITE_SCRIPT && site.owner == NO_INDEX;
}

/* `root` is where the recorded processes' files are, or NULL. */
void generated_code_init(struct generated_code *code, const struct profile *profile,
			 const char *root, struct string_table *strings);
void generated_code_deinit(struct generated_code *code);

/* Appends the names that came from maps to the profile's file. */
bool generated_code_store(const struct generated_code *code, const struct profile *profile,
			  struct error *err);
