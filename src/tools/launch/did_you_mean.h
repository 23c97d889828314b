/* Suggestions for a pattern that matched nothing: the nearest names by edit distance. */
#pragma once

#include "config/rule.h"

#define MAX_SUGGESTIONS 4

/* Starts zeroed but for its pattern. */
struct did_you_mean {
	const struct pattern *pattern;
	struct suggestion {
		char *text;
		size_t distance;
	} best[MAX_SUGGESTIONS]; /* the nearest first */
	size_t count;
};

void did_you_mean_deinit(struct did_you_mean *nearest);

/* Offers a function for the NAME. `other_module` is where it is, if MODULE rules that file out. */
void did_you_mean_add_symbol(struct did_you_mean *nearest, const char *symbol,
			     const char *other_module);

/* Offers a file's base name for the MODULE. */
void did_you_mean_add_module(struct did_you_mean *nearest, const char *name);

/* "a, b or c", quoted for a shell; NULL if nothing is near. Free it. */
char *did_you_mean_join(const struct did_you_mean *nearest);
