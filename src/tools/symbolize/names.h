/*
 * The names of one profile: function, line and inlined frames for each site and probe. They come
 * from the profile's symbol cache, or else from the files that it lists, if their build ids match.
 */
#pragma once

#include "symbolize/generated_code.h"
#include "symbolize/symbolizer.h"

enum site_role {
	SITE_ORDINARY,
	SITE_MIXED,       /* a script's frame, which is charged with the native frames beneath it */
	SITE_CORE_METHOD, /* a script's call of a method that has no source to show */
};

/* The frames at one address, innermost inlined function first. There is at least one. */
struct named_site {
	const struct named_frame *frames;
	uint32_t frame_count;
	const char *module; /* a path, or empty */
	enum site_role role;
};

struct named_probe {
	struct named_frame frame; /* for a timer, the name is "cpu", "wall" or "manual" */
	const char *module;       /* a path, or empty */
	enum inlined_copies inlined;
};

struct names {
	struct named_site *sites;   /* by the profile's site index */
	struct named_probe *probes; /* by the profile's probe index */
	const char **warnings;      /* refused probes, changed or missing files, inlined copies */
	size_t warning_count;
	bool files_missing; /* a file is gone or changed, so its functions are addresses */
	bool has_mixed_sites;
	struct generated_code generated;
	struct arena arena;
};

/* The symbolizer and the profile must outlive the names. */
void names_init(struct names *names, struct symbolizer *symbolizer, const struct profile *profile);
void names_deinit(struct names *names);
