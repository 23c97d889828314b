/* The default and the largest value of --max-size. */
#pragma once

#include <stdint.h>

#define PROFILE_DEFAULT_LIMIT ((uint64_t)4 << 30)
#define PROFILE_LARGEST_LIMIT ((uint64_t)16 << 30)
