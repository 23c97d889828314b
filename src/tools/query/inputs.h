/* The profiles of one report, read and symbolized. */
#pragma once

#include "symbolize/names.h"

struct input {
	struct profile profile;
	struct names names;
	bool is_base; /* --base: its figures are subtracted */
};

/* --at and --since, each a label, a time or NULL. With `since`, the base is the one file again. */
struct moment_options {
	const char *at, *since;
	bool need_snapshot; /* a time means the nearest snapshot */
};

struct inputs {
	struct moment_options moments;
	struct symbolizer *symbolizer;
	struct input *files; /* the base, if any, is last */
	size_t count;
	bool has_base;
	bool has_series; /* else the one series is an empty stand-in */
	/* Over all files but the base, with summed totals, in order of preference; never empty. */
	struct series *series;
	size_t series_count;
	struct note *warnings; /* all that is missing or uncertain, each once */
	size_t warning_count;
	const char *command; /* of the first file */
	uint64_t duration_ns;
	bool running, complete;
	bool is_attached; /* some profile has only what happened since an attach */
	bool has_stacks;  /* some file was recorded without --no-stacks */
	int64_t dropped, cut_stacks, broken_stacks, interrupted;
	struct named_count *counts;
	size_t count_count;
};

/* `base` and `search` may be NULL. */
bool inputs_init(struct inputs *inputs, const char *const *paths, size_t count, const char *base,
		 const struct search_options *search, struct moment_options moments,
		 struct error *err);

/*
 * Reads the files again, and names only what is new. On success, selections made before must not
 * be used again, though the names of their frames stay valid. A failure changes nothing.
 */
bool inputs_reload(struct inputs *inputs, struct error *err);

void inputs_deinit(struct inputs *inputs);

/* The index of that series in the file's profile, or NO_INDEX. */
uint32_t input_series(const struct input *input, const struct series *series);
