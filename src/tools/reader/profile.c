#include "reader/profile.h"

#include "config/pattern.h"

bool loaded_file_matches(const struct loaded_file *module, const struct pattern *pattern)
{
	return pattern_match_module(pattern, module->raw_path) ||
	       pattern_match_module(pattern, module->raw_loaded_as);
}

const char *probe_engine_name(enum profile_engine engine)
{
	static const char *const names[] = {"none", "jump", "trap", "leapfrog"};

	return (size_t)engine < COUNT_OF(names) ? names[engine] : "unknown";
}

const char *probe_role_name(enum profile_role role)
{
	static const char *const names[] = {"func",  "calls",  "alloc", "realloc", "free",
					    "reset", "window", "cpu",   "wall",    "manual"};

	return (size_t)role < COUNT_OF(names) ? names[role] : "unknown";
}
