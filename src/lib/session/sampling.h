/*
 * Which hits get a stack under --every and --sample-bytes, and how many hits each stands for.
 * Every hit is drawn on its own, so no pattern in the program can bias the estimates. Hit path.
 */
#pragma once

#include "base/compiler.h"
#include "format/profile_format.h"

/* Both zero when every hit is taken. */
struct sampling {
	uint64_t every;
	uint64_t bytes;
};

/* What one recorded hit adds to its counters. */
struct weight {
	uint64_t count;
	uint64_t bytes;
};

ALWAYS_INLINE bool sampling_is_on(struct sampling sampling)
{
	return (sampling.every | sampling.bytes) != 0;
}

#define DRAW_MULTIPLIER 6364136223846793005U
#define DRAW_INCREMENT 1U

/* A number below `limit`, from the good bits of a linear congruential generator. */
ALWAYS_INLINE uint64_t sampling_draw(uint64_t *state, uint64_t limit)
{
	*state = *state * DRAW_MULTIPLIER + DRAW_INCREMENT;
#ifdef __SIZEOF_INT128__
	return (uint64_t)((unsigned __int128)*state * limit >> 64);
#else
	return (*state >> 32) * (limit >> 32) + ((*state >> 32) * (uint32_t)limit >> 32);
#endif
}

ALWAYS_INLINE bool sampling_takes(struct sampling sampling, uint64_t *state, uint64_t size)
{
	if (sampling.bytes != 0)
		return sampling_draw(state, sampling.bytes) < MAX_OF(size, 1);
	return sampling_draw(state, sampling.every) == 0;
}

/* Follows from the size alone, so that a free can take back what the allocation added. */
ALWAYS_INLINE struct weight sampling_weight(struct sampling sampling, uint64_t size)
{
	if (LIKELY(!sampling_is_on(sampling)))
		return (struct weight){1, size};
	if (sampling.bytes == 0)
		return (struct weight){sampling.every * PROFILE_WEIGHT_ONE, sampling.every * size};
	if (size >= sampling.bytes)
		return (struct weight){PROFILE_WEIGHT_ONE, size};
	return (struct weight){sampling.bytes * PROFILE_WEIGHT_ONE / MAX_OF(size, 1),
			       size != 0 ? sampling.bytes : 0};
}
