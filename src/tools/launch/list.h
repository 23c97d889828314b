/* --list: what would be patched, how, and why not otherwise, on standard output. */
#pragma once

#include "symbolize/names.h"

/* False, with a message, if the output could not be written. */
bool list_print(const struct profile *profile, const struct names *names);
