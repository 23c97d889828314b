/* The types of chunk that hold counters, for the writer and the reader. Safe on the hit path. */
#pragma once

#include "base/compiler.h"
#include "format/profile_format.h"

/* The size of one item, which starts with a struct profile_calls. 0 for any other type of chunk. */
ALWAYS_INLINE size_t counter_item_size(uint32_t chunk_type)
{
	static const uint8_t sizes[] = {
		[PROFILE_CHUNK_CALLS] = sizeof(struct profile_calls),
		[PROFILE_CHUNK_TIMES] = sizeof(struct profile_times),
		[PROFILE_CHUNK_ALLOCATIONS] = sizeof(struct profile_allocations),
	};

	return chunk_type < COUNT_OF(sizes) ? sizes[chunk_type] : 0;
}
