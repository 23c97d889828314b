/* Names the shipped patch sets that cover something that the run loaded, and that it went without.
 */
#pragma once

#include "reader/profile.h"

void suggest_patch_sets(const struct profile *profile);
