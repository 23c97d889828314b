/* The user's regular expressions: PCRE2's syntax, unanchored. The only user of PCRE2. */
#pragma once

#include "base/error.h"

/* A zeroed one matches nothing. */
struct matcher {
	const char *text;
	struct pcre2_real_code_8 *code;
	struct pcre2_real_match_data_8 *scratch;
};

/* `option`, without its dashes, names it in the error. A NULL `text` leaves it zeroed. */
bool matcher_init(struct matcher *matcher, const char *option, const char *text, struct error *err);
void matcher_deinit(struct matcher *matcher);

/* A name that equals the expression matches too, so that `f(int)` can be pasted from a report. */
bool matcher_matches(const struct matcher *matcher, const char *name);
