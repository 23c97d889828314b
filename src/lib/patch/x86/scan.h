/*
 * Finds what leads to given addresses without decoding: every byte sequence that would be such a
 * branch if an instruction began there is a candidate. Decoding is 200 times slower than this, so
 * only candidates are confirmed by it. Not for the hit path.
 */
#pragma once

#include "patch/code.h"

struct candidate {
	uintptr_t opcode; /* where its opcode would be */
	uintptr_t target;
};

struct scan {
	struct extent targets;
	/* If not NULL, only targets whose scan_filter_bit is set are visited. */
	const uint8_t *filter;
	uintptr_t filter_mask;
	/* If not 0, only targets whose last hexadecimal digit is from 1 to this matter. */
	uint8_t highest_digit;
	void (*visit)(void *context, struct candidate candidate);
	void *context;
};

/* Most branches lead to aligned functions. Their bits lie together, and so stay in the cache. */
ALWAYS_INLINE uintptr_t scan_filter_bit(const struct scan *scan, uintptr_t target)
{
	return (target / 16 + target % 16 * (scan->filter_mask / 16)) & scan->filter_mask;
}

#define SHORT_REACH 130

/* Jumps with an 8-bit distance. `sources` is cut to the region of the targets. */
void scan_short(const struct code *code, struct extent sources, const struct scan *scan);

/* Jumps and calls with a 32-bit distance, and RIP-relative `lea`. `sources` lies in one region. */
void scan_long(const struct code *code, struct extent sources, const struct scan *scan);

/* Aligned words, as they are and as the loader would relocate them. Nothing confirms these. */
void scan_words(const struct code *code, const struct code_region *region, const struct scan *scan);

/* Whether loaded code, as it is now, holds a candidate for a jump or a call to `target`. */
bool scan_may_branch_to(struct extent sources, uintptr_t target);

enum indirect_jumps {
	JUMPS_NONE,
	JUMPS_BY_POINTER, /* only through a pointer at a fixed offset from a register */
	JUMPS_BY_TABLE,   /* also through a register, the stack or an index */
};

/* Errs towards JUMPS_BY_TABLE, since it matches bytes without decoding. */
enum indirect_jumps scan_for_indirect_jumps(const struct code *code, struct extent sources);

/* Where `syscall` may first be, or on i386 `int $0x80` or `call *%gs:0x10`; else `sources.end`. */
uintptr_t scan_for_system_call(const struct code *code, struct extent sources);

enum confirmation {
	CANDIDATE_IS_NO_BRANCH,
	CANDIDATE_IS_BRANCH, /* `insn` is set */
	CANDIDATE_UNDECIDED,
};

enum confirmation scan_confirm(struct code *code, struct candidate candidate, struct insn *insn);
