#include "patch/x86/scan.h"

#include <immintrin.h>

#include "arch/cpu.h"
#include "patch/x86/lanes.h"

#define BLOCK_BYTES (8 * sizeof(unsigned long))
#define BATCH_BYTES 2048
/* Few blocks have more candidates than this, with and without `highest_digit`. */
#define FEW_CANDIDATES 2
#define USUAL_CANDIDATES (BLOCK_BYTES / 16 + 1)
#define WITH_AVX2 __attribute__((target("avx2,bmi")))

/* Cuts `sources` to the region that holds `anchor`. */
static const uint8_t *bytes_of(const struct code *code, struct extent *sources, uintptr_t anchor)
{
	const struct code_region *region = code_region(code, anchor);

	if (region == NULL || sources->start >= sources->end ||
	    !extents_overlap(*sources, region->span))
		return NULL;
	sources->start = MAX_OF(sources->start, region->span.start);
	sources->end = MIN_OF(sources->end, region->span.end);
	return region->bytes + (sources->start - region->span.start);
}

static bool is_short_opcode(uint8_t byte)
{
	return (byte & 0xf0) == 0x70 || (byte & 0xfc) == 0xe0 || byte == 0xeb;
}

static void consider_short(const struct scan *scan, const uint8_t *bytes, uintptr_t at)
{
	const uintptr_t target = at + 2 + distance8_at(bytes + 1);

	if (extent_holds(scan->targets, target) && is_short_opcode(*bytes))
		scan->visit(scan->context, (struct candidate){at, target});
}

/* A bit for each lane whose distance leads to `targets`, modulo 256. */
WITH_SSE2 static unsigned lanes_leading_to(const uint8_t *bytes, uintptr_t at,
					   struct extent targets)
{
	const __m128i ramp = _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);

	return lanes_bits(lanes_within(_mm_add_epi8(lanes_at(bytes + 1), ramp),
				       targets.start - (at + 2), targets.end - targets.start - 1));
}

WITH_SSE2 void scan_short(const struct code *code, struct extent sources, const struct scan *scan)
{
	sources.start = MAX_OF(sources.start,
			       scan->targets.start - MIN_OF(scan->targets.start, SHORT_REACH));
	sources.end = MIN_OF(sources.end, scan->targets.end + SHORT_REACH);
	const uint8_t *bytes = bytes_of(code, &sources, scan->targets.start);
	uintptr_t at = sources.start;

	if (bytes == NULL)
		return;
	for (; at + LANES < sources.end; at += LANES, bytes += LANES)
		for (unsigned bits = lanes_leading_to(bytes, at, scan->targets); bits != 0;
		     bits &= bits - 1) {
			const size_t lane = (size_t)__builtin_ctz(bits);

			consider_short(scan, bytes + lane, at + lane);
		}
	for (; at + 2 <= sources.end; at++, bytes++)
		consider_short(scan, bytes, at);
}

/* Whether a 32-bit distance may follow `bytes[0]`. Reads `bytes[-1]` if `has_previous`. */
static bool precedes_distance(const uint8_t *bytes, bool has_previous)
{
	return (bytes[0] & 0xfe) == 0xe8 ||
	       (has_previous && ((bytes[-1] == 0x0f && (bytes[0] & 0xf0) == 0x80) ||
				 (bytes[-1] == 0x8d && modrm_is_relative(bytes[0]))));
}

/*
 * The same for each byte of a vector at `at`, if the last hexadecimal digit of the target fits too:
 * `shifts` turns the distance's digit into the target's, less one.
 */
#define CANDIDATE_LANES(vector, at, shifts, spread)                                                \
	((((*(const vector *)(at) & ~1) == (char)0xe8) |                                           \
	  ((*(const vector *)((at)-1) == 0x0f) & (*(const vector *)(at) < (char)0x90)) |           \
	  ((*(const vector *)((at)-1) == (char)0x8d) &                                             \
	   ((*(const vector *)(at) & (char)0xc7) == 0x05) & (IS_64_BIT ? -1 : 0))) &               \
	 ~(((*(const vector *)((at) + 1) + *(const vector *)(shifts)) & 0x0f) > (spread)))

/* A bit for each candidate in a block. */
typedef unsigned long block_test(const uint8_t *bytes, const char *shifts, char spread);

WITH_SSE2 ALWAYS_INLINE unsigned long test_by_sse2(const uint8_t *bytes, const char *shifts,
						   char spread)
{
	typedef char vector __attribute__((vector_size(16), aligned(1), may_alias));
	unsigned long bits = 0;

#pragma GCC unroll 4
	for (size_t i = 0; i < BLOCK_BYTES; i += sizeof(vector))
		bits |= (unsigned long)lanes_bits(
				(__m128i)CANDIDATE_LANES(vector, bytes + i, shifts, spread))
			<< i;
	return bits;
}

WITH_AVX2 ALWAYS_INLINE unsigned long test_by_avx2(const uint8_t *bytes, const char *shifts,
						   char spread)
{
	typedef char vector __attribute__((vector_size(32), aligned(1), may_alias));
	unsigned long bits = 0;

#pragma GCC unroll 2
	for (size_t i = 0; i < BLOCK_BYTES; i += sizeof(vector))
		bits |= (unsigned long)(unsigned)_mm256_movemask_epi8(
				(__m256i)CANDIDATE_LANES(vector, bytes + i, shifts, spread))
			<< i;
	return bits;
}

ALWAYS_INLINE void consider(const struct scan *scan, uintptr_t at, uintptr_t target)
{
	const uintptr_t bit = scan_filter_bit(scan, target);

	if (scan->filter != NULL && LIKELY(!(scan->filter[bit / 8] >> bit % 8 & 1)))
		return;
	if (extent_holds(scan->targets, target))
		scan->visit(scan->context, (struct candidate){at, target});
}

ALWAYS_INLINE void consider_long(const struct scan *scan, const uint8_t *bytes, uintptr_t at)
{
	consider(scan, at, at + 1 + sizeof(int32_t) + distance32_at(bytes + 1));
}

static NOINLINE void consider_word(const struct scan *scan, uintptr_t at, uintptr_t word,
				   uintptr_t bias)
{
	consider(scan, at, word);
	if (bias != 0)
		consider(scan, at, word + bias);
}

void scan_words(const struct code *code, const struct code_region *region, const struct scan *scan)
{
	const uintptr_t start = scan->targets.start, width = scan->targets.end - start;
	const uintptr_t start_as_linked = start - code->bias;
	const struct extent span = region->span;
	const uint8_t *bytes = region->bytes;

#pragma GCC unroll 4
	for (size_t i = -span.start % WORD_BYTES; i + WORD_BYTES <= span.end - span.start;
	     i += WORD_BYTES) {
		uintptr_t word;

		__builtin_memcpy(&word, bytes + i, sizeof(word));
		if (UNLIKELY(word - start < width) || UNLIKELY(word - start_as_linked < width))
			consider_word(scan, span.start + i, word, code->bias);
	}
}

/* Appends each set bit's number, plus `offset`. It may write a little past the new end. */
ALWAYS_INLINE uint16_t *list_bits(uint16_t *list, unsigned long bits, size_t offset,
				  const size_t usual)
{
	const unsigned long guard = 1UL << (BLOCK_BYTES - 1);

	/* A loop that ended with the last bit would be mispredicted in most blocks. */
	do {
#pragma GCC unroll 8
		for (size_t i = 0; i < usual; i++) {
			*list = (uint16_t)(offset + (size_t)__builtin_ctzl(bits | guard));
			list += bits != 0;
			bits &= bits - 1;
		}
	} while (bits != 0);
	return list;
}

/* `size` is in whole blocks, and at most BATCH_BYTES. */
ALWAYS_INLINE void scan_batch(struct scan scan, const uint8_t *bytes, size_t size, uintptr_t at,
			      block_test *test)
{
	const char spread = (char)((scan.highest_digit - 1) & 0x0f);
	uint16_t offsets[BATCH_BYTES + 1];
	uint16_t *end = offsets;
	char shifts[32];

	for (size_t i = 0; i < sizeof(shifts); i++)
		shifts[i] = (char)((at + i + sizeof(int32_t)) & 0x0f);
	for (size_t i = 0; i < size; i += BLOCK_BYTES) {
		const unsigned long bits = test(bytes + i, shifts, spread);

		__builtin_prefetch(bytes + i + PAGE_BYTES);
		end = scan.highest_digit != 0 ? list_bits(end, bits, i, FEW_CANDIDATES)
					      : list_bits(end, bits, i, USUAL_CANDIDATES);
	}
	for (const uint16_t *offset = offsets; offset < end; offset++)
		consider_long(&scan, bytes + *offset, at + *offset);
}

WITH_SSE2 static void scan_batch_by_sse2(const struct scan *scan, const uint8_t *bytes, size_t size,
					 uintptr_t at)
{
	scan_batch(*scan, bytes, size, at, test_by_sse2);
}

WITH_AVX2 static void scan_batch_by_avx2(const struct scan *scan, const uint8_t *bytes, size_t size,
					 uintptr_t at)
{
	scan_batch(*scan, bytes, size, at, test_by_avx2);
}

static bool may_use_avx2(void)
{
	static bool has_asked, has_avx2;

	if (!has_asked)
		has_avx2 = cpu_has_avx2();
	has_asked = true;
	return has_avx2;
}

void scan_long(const struct code *code, struct extent sources, const struct scan *scan)
{
	const uint8_t *bytes = bytes_of(code, &sources, sources.start);

	if (bytes == NULL || sources.end - sources.start <= sizeof(int32_t))
		return;
	const size_t count = sources.end - sources.start - sizeof(int32_t);
	const bool is_wide = count > BATCH_BYTES && may_use_avx2();
	size_t i = 1;

	if (precedes_distance(bytes, false))
		consider_long(scan, bytes, sources.start);
	while (i + BLOCK_BYTES <= count) {
		const size_t size = MIN_OF(BATCH_BYTES, ROUND_DOWN(count - i, BLOCK_BYTES));

		(is_wide ? scan_batch_by_avx2 : scan_batch_by_sse2)(scan, bytes + i, size,
								    sources.start + i);
		i += size;
	}
	for (; i < count; i++)
		if (precedes_distance(bytes + i, true))
			consider_long(scan, bytes + i, sources.start + i);
}

static void note_branch(void *is_found, struct candidate candidate)
{
	/* The candidate for a `lea` is at its ModRM byte. */
	*(bool *)is_found |= !modrm_is_relative(*(const uint8_t *)candidate.opcode);
}

bool scan_may_branch_to(struct extent sources, uintptr_t target)
{
	const struct extent span = {MIN_OF(sources.start, target), MAX_OF(sources.end, target + 1)};
	const struct code code = {.regions = {{.span = span, .bytes = (const uint8_t *)span.start}},
				  .region_count = 1};
	bool is_found = false;
	const struct scan scan = {
		.targets = {target, target + 1}, .visit = note_branch, .context = &is_found};

	scan_short(&code, sources, &scan);
	scan_long(&code, sources, &scan);
	return is_found;
}

static enum indirect_jumps jumps_among(const uint8_t *bytes, size_t count,
				       enum indirect_jumps jumps)
{
	for (size_t i = 0; i < count; i++) {
		const uint8_t modrm = bytes[i + 1];

		if (bytes[i] != 0xff || (modrm & 0x38) != 0x20)
			continue;
		if (modrm >> 6 == 3 || (modrm & 7) == 4)
			return JUMPS_BY_TABLE;
		jumps = JUMPS_BY_POINTER;
	}
	return jumps;
}

WITH_SSE2 enum indirect_jumps scan_for_indirect_jumps(const struct code *code,
						      struct extent sources)
{
	const uint8_t *bytes = bytes_of(code, &sources, sources.start);
	enum indirect_jumps jumps = JUMPS_NONE;
	size_t i = 0;

	if (bytes == NULL)
		return JUMPS_NONE;
	const size_t count = sources.end - sources.start - 1;

	for (; i + LANES <= count && jumps != JUMPS_BY_TABLE; i += LANES)
		if (lanes_bits(lanes_matching(bytes + i, 0xff, 0xff) &
			       lanes_matching(bytes + i + 1, 0x38, 0x20)) != 0)
			jumps = jumps_among(bytes + i, LANES, jumps);
	return jumps == JUMPS_BY_TABLE ? jumps : jumps_among(bytes + i, count - i, jumps);
}

static bool looks_like_system_call(const uint8_t *bytes, size_t available)
{
	if (IS_64_BIT)
		return available >= 2 && bytes[0] == 0x0f && bytes[1] == 0x05;
	return (available >= 2 && bytes[0] == 0xcd && bytes[1] == 0x80) ||
	       (available >= 4 && bytes[0] == 0x65 && bytes[1] == 0xff && bytes[2] == 0x15 &&
		bytes[3] == 0x10);
}

WITH_SSE2 ALWAYS_INLINE bool lanes_have_pair(const uint8_t *bytes, uint8_t first, uint8_t second)
{
	return lanes_bits(lanes_matching(bytes, 0xff, first) &
			  lanes_matching(bytes + 1, 0xff, second)) != 0;
}

WITH_SSE2 uintptr_t scan_for_system_call(const struct code *code, struct extent sources)
{
	const uint8_t *bytes = bytes_of(code, &sources, sources.start);
	const size_t count = bytes != NULL ? sources.end - sources.start : 0;

	for (size_t block = 0; block < count; block += LANES) {
		const uint8_t *lanes = bytes + block;

		if (block + LANES < count &&
		    !(IS_64_BIT ? lanes_have_pair(lanes, 0x0f, 0x05)
				: lanes_have_pair(lanes, 0xcd, 0x80) ||
					  lanes_have_pair(lanes, 0x65, 0xff)))
			continue;
		for (size_t i = block; i < MIN_OF(block + LANES, count); i++)
			if (looks_like_system_call(bytes + i, count - i))
				return sources.start + i;
	}
	return sources.end;
}

enum confirmation scan_confirm(struct code *code, struct candidate candidate, struct insn *insn)
{
	if (!code_insn_holding(code, candidate.opcode, insn))
		return CANDIDATE_UNDECIDED;
	return insn->relative_at != 0 && insn->target == candidate.target ? CANDIDATE_IS_BRANCH
									  : CANDIDATE_IS_NO_BRANCH;
}
