/* The few names that are nearest to a pattern that matched nothing. */
#pragma once

#include "config/rule.h"

#define NEAR_NAMES 4

/* Starts zeroed but for its pattern. */
struct near_names {
	const struct pattern *pattern;
	struct near_name {
		char *text;
		size_t distance;
	} best[NEAR_NAMES]; /* the nearest first */
	size_t count;
};

void near_deinit(struct near_names *near);

/* Offers a function for the NAME. `other_module` is where it is, if MODULE rules that file out. */
void near_consider_symbol(struct near_names *near, const char *symbol, const char *other_module);

/* Offers a file's base name for the MODULE. */
void near_consider_module(struct near_names *near, const char *name);

/* "a, b or c", quoted for a shell; NULL if nothing is near. Free it. */
char *near_join(const struct near_names *near);
