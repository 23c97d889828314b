/* The user's regular expressions: POSIX extended, unanchored. */
#pragma once

#include "base/error.h"

#include <regex.h>

/* A zeroed one matches nothing. */
struct matcher {
	const char *text;
	regex_t regex;
};

/* `option`, without its dashes, names it in the error. A NULL `text` leaves it zeroed. */
bool matcher_init(struct matcher *matcher, const char *option, const char *text, struct error *err);
void matcher_deinit(struct matcher *matcher);

/* A name that equals the expression matches too, so that `f(int)` can be pasted from a report. */
bool matcher_matches(const struct matcher *matcher, const char *name);
