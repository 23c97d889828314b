/* When much of a profile is a JIT's code, the summary says which flags would name it. */
#pragma once

#include "symbolize/generated_code.h"

/* NULL if there is nothing to say. Free the result. */
char *jit_hint(const struct profile *profile, const struct generated_code *code);
