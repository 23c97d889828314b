/* The summary's lines about key=. */
#pragma once

#include "reader/profile.h"

/* Whether the user gave a key=, or took a patch set that has one, for the first series. */
bool top_keys_are_wanted(const struct profile *profile);

/* Prints the first series' largest keys: by peak if it has one, else by bytes or hits. */
void top_keys_print(const struct profile *profile);
