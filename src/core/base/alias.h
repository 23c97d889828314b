/* Which of several symbols at one address names the function. The library and the tools agree. */
#pragma once

#include "base/compiler.h"

struct alias {
	const char *name;
	bool is_label;      /* it has no size */
	bool was_asked_for; /* a pattern of the user's matched it */
	bool is_exported;
	bool is_old_version; /* name@VERSION, not the default name@@VERSION */
	bool is_local;
};

/* Whether `a` is the better name: malloc before __libc_malloc, free before cfree. */
bool alias_is_preferred(const struct alias *a, const struct alias *b);
