/* Which functions of Go can take a probe: see hit/x86/entry_go.S. Ask before patching. */
#pragma once

#include "config/options.h"
#include "instrument/probe_points.h"

/* Why `rule` must not be applied to that Go function, or NULL. Notes an allocator in `hit`. */
const char *go_traits_refusal(const struct options *options, const struct module *module,
			      const struct probe_point *point, const struct rule *rule);
