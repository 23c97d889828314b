/*
 * A frame's unwind rule in four bytes. Nearly every call site needs only the stack and frame
 * pointers; the others are left to the DWARF walk. Hit path.
 */
#pragma once

#include "unwind/frame.h"
#include "unwind/stack_memory.h"

enum compact_kind {
	COMPACT_OUTERMOST,
	COMPACT_FROM_SP,   /* the caller's sp is `words` above sp */
	COMPACT_FROM_BP,   /* or above bp */
	COMPACT_GUESSED,   /* the same, in code without rules */
	COMPACT_REALIGNED, /* it is stored `words` below bp, and the caller's bp at bp */
	COMPACT_SIGNAL,    /* a signal frame, with the saved pc `words` above sp; 0 if unknown */
	COMPACT_NONE,      /* it needs the DWARF walk */
	COMPACT_NOT_CODE,
};

struct compact_rule {
	uint16_t words;
	uint8_t bp_words; /* how far below its sp the caller's bp is saved, or 0 if it is not */
	uint8_t kind;
};

struct compact_rule compact_rule_of(const struct frame *frame);

ALWAYS_INLINE bool compact_rule_uses_bp(struct compact_rule rule)
{
	return rule.kind >= COMPACT_FROM_BP && rule.kind <= COMPACT_REALIGNED;
}

/* How many words above the saved pc a signal frame has saved another register. */
static inline int32_t context_distance(enum cpu_register which)
{
	return (int32_t)context_index(which) - (int32_t)context_index(CPU_PC);
}

/* The position of a walk by compact rules. */
struct frame_cursor {
	const uintptr_t
		*return_slot; /* holds the frame's pc, as a return address; its sp is just above */
	uintptr_t bp;
};

/* These describe the call to the function that they end up in, after any inlining. */
#define OWN_RETURN_SLOT() ((const uintptr_t *)__builtin_dwarf_cfa() - 1)
#define CALLERS_FRAME()                                                                            \
	((struct frame_cursor){OWN_RETURN_SLOT(), *(const uintptr_t *)__builtin_frame_address(0)})

ALWAYS_INLINE const uintptr_t *compact_rule_bp_slot(struct compact_rule rule, uintptr_t bp,
						    const uintptr_t *callers_slot)
{
	return rule.kind == COMPACT_REALIGNED ? (const uintptr_t *)bp
					      : callers_slot + 1 - rule.bp_words;
}

/* Moves `frame` to its caller. False if the rule does not lead up a mapped stack. */
ALWAYS_INLINE bool compact_rule_follow(struct compact_rule rule, struct stack_span *span,
				       struct frame_cursor *frame)
{
	const uintptr_t *sp = frame->return_slot + 1;
	const uintptr_t *bp = (const uintptr_t *)frame->bp;
	const uintptr_t *callers_sp = sp + rule.words;

	if (UNLIKELY(rule.kind != COMPACT_FROM_SP)) {
		if (!compact_rule_uses_bp(rule) || bp < sp || frame->bp % WORD_BYTES != 0 ||
		    frame->bp > (uintptr_t)(bp + 1) ||
		    !stack_span_reaches(span, (uintptr_t)(bp + 1)))
			return false;
		if (rule.kind != COMPACT_REALIGNED)
			callers_sp = bp + rule.words;
		else if ((size_t)(bp - sp) >= rule.words)
			callers_sp = (const uintptr_t *)bp[-rule.words];
		else
			return false;
		if (callers_sp <= bp)
			return false;
	}
	if (UNLIKELY(!stack_span_reaches(span, (uintptr_t)callers_sp)))
		return false;
	frame->return_slot = callers_sp - 1;
	if (rule.bp_words != 0)
		frame->bp = *compact_rule_bp_slot(rule, frame->bp, frame->return_slot);
	return true;
}
