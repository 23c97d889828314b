/* What may be done to a function, as far as its names, its module and its unwind rules tell. */
#pragma once

#include "instrument/probe_points.h"

/* Why `rule` must not be applied at the probe point, or NULL. */
const char *traits_refusal(const struct probe_point *point, const struct rule *rule);

/* The hit_trait flags for that rule and function. It reads the code, so ask before patching. */
unsigned traits_of(const struct instrument_pass *pass, const struct module *module,
		   const struct probe_point *point, const struct rule *rule);

/* The code that Go's compiler made: none, or all of the module if no symbols tell. */
struct extent traits_go_code(const struct module *module);
