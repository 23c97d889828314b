/* Names the shipped patch sets that cover something that the run loaded, and that it went without.
 */
#pragma once

#include "names/profile.h"

void suggest_patch_sets(const struct profile *profile);

/* Whether the pattern's MODULE, if any, means this file. */
bool module_matches(const struct loaded_file *module, const struct pattern *pattern);
