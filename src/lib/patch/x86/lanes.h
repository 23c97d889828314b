/* SSE2 helpers with which the scans test sixteen bytes of code at once. Not for the hit path. */
#pragma once

#include <emmintrin.h>

#include "base/compiler.h"

/* i386 builds do not assume it. */
#define WITH_SSE2 __attribute__((target("sse2")))
#define LANES sizeof(__m128i)

WITH_SSE2 ALWAYS_INLINE __m128i lanes_at(const uint8_t *bytes)
{
	return _mm_loadu_si128((const __m128i *)(const void *)bytes);
}

/* All ones in each lane whose byte, under `mask`, is `value`. */
WITH_SSE2 ALWAYS_INLINE __m128i lanes_matching(const uint8_t *bytes, uint8_t mask, uint8_t value)
{
	return _mm_cmpeq_epi8(lanes_at(bytes) & _mm_set1_epi8((char)mask),
			      _mm_set1_epi8((char)value));
}

/* All ones in each lane that is `low`, or at most `extra` above it, modulo 256. */
WITH_SSE2 ALWAYS_INLINE __m128i lanes_within(__m128i lanes, uintptr_t low, uintptr_t extra)
{
	const __m128i offsets = _mm_sub_epi8(lanes, _mm_set1_epi8((char)low));
	const __m128i highest = _mm_set1_epi8((char)MIN_OF(extra, UINT8_MAX));

	return _mm_cmpeq_epi8(_mm_min_epu8(offsets, highest), offsets);
}

/* A bit for each lane that is all ones. */
WITH_SSE2 ALWAYS_INLINE unsigned lanes_bits(__m128i lanes)
{
	return (unsigned)_mm_movemask_epi8(lanes);
}
