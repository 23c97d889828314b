/* Suggests shipped patch sets that would cover a loaded module, but were not asked for. */
#pragma once

#include "reader/profile.h"

void suggest_patch_sets(const struct profile *profile);
