/*
 * A frame's unwind rule boiled down to four bytes. Nearly every call site needs only the stack
 * and frame pointers; the rest are left to the plain walk. Hit path.
 */
#pragma once

#include "unwind/frame.h"
#include "unwind/stack_memory.h"

enum shortcut_kind {
	SHORTCUT_OUTERMOST,
	SHORTCUT_FROM_SP,   /* the caller's sp is `words` above sp */
	SHORTCUT_FROM_BP,   /* or above bp */
	SHORTCUT_GUESSED,   /* the same, in code without rules */
	SHORTCUT_REALIGNED, /* it is stored `words` below bp, and the caller's bp at bp */
	SHORTCUT_SIGNAL,
	SHORTCUT_NONE,
	SHORTCUT_NOT_CODE,
};

struct shortcut {
	uint16_t words;
	uint8_t bp_words; /* how far below its sp the caller's bp is saved, or 0 if it is not */
	uint8_t kind;
};

struct shortcut shortcut_of(const struct frame *frame);

ALWAYS_INLINE bool shortcut_uses_bp(struct shortcut shortcut)
{
	return shortcut.kind >= SHORTCUT_FROM_BP && shortcut.kind <= SHORTCUT_REALIGNED;
}

/* A frame, as far as shortcuts need it. */
struct short_frame {
	const uintptr_t *slot; /* holds the frame's pc, as a return address; its sp is just above */
	uintptr_t bp;
};

/* The frame of the call to the function that uses this, which must not be inlined. */
#define CALLERS_FRAME()                                                                            \
	((struct short_frame){(const uintptr_t *)__builtin_frame_address(0) + 1,                   \
			      *(const uintptr_t *)__builtin_frame_address(0)})

ALWAYS_INLINE const uintptr_t *shortcut_bp_slot(struct shortcut shortcut, uintptr_t bp,
						const uintptr_t *callers_slot)
{
	return shortcut.kind == SHORTCUT_REALIGNED ? (const uintptr_t *)bp
						   : callers_slot + 1 - shortcut.bp_words;
}

/* Moves `frame` to its caller. False if the shortcut does not lead up a mapped stack. */
ALWAYS_INLINE bool shortcut_follow(struct shortcut shortcut, struct stack_span *span,
				   struct short_frame *frame)
{
	const uintptr_t *sp = frame->slot + 1;
	const uintptr_t *bp = (const uintptr_t *)frame->bp;
	const uintptr_t *callers_sp = sp + shortcut.words;

	if (UNLIKELY(shortcut.kind != SHORTCUT_FROM_SP)) {
		if (!shortcut_uses_bp(shortcut) || bp < sp || frame->bp % WORD_BYTES != 0 ||
		    frame->bp > (uintptr_t)(bp + 1) ||
		    !stack_span_reaches(span, (uintptr_t)(bp + 1)))
			return false;
		if (shortcut.kind != SHORTCUT_REALIGNED)
			callers_sp = bp + shortcut.words;
		else if ((size_t)(bp - sp) >= shortcut.words)
			callers_sp = (const uintptr_t *)bp[-shortcut.words];
		else
			return false;
		if (callers_sp <= bp)
			return false;
	}
	if (UNLIKELY(!stack_span_reaches(span, (uintptr_t)callers_sp)))
		return false;
	frame->slot = callers_sp - 1;
	if (shortcut.bp_words != 0)
		frame->bp = *shortcut_bp_slot(shortcut, frame->bp, frame->slot);
	return true;
}
