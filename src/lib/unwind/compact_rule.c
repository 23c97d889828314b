#include "unwind/compact_rule.h"

#include "unwind/expression.h"

#include "base/hit_path.h"

#define WORD ((int32_t)WORD_BYTES)

static const struct shortcut none = {.kind = SHORTCUT_NONE};

static bool in_words(int64_t bytes, int64_t most)
{
	return bytes > 0 && bytes <= most * WORD && (int32_t)bytes % WORD == 0;
}

/* Matches the expression "bp + offset", or with `dereferenced` "*(bp + offset)". */
static bool is_bp_expression(struct cursor code, bool dereferenced, int64_t *offset)
{
	if (cursor_u8(&code) != DWARF_OP_BREG0 + CPU_BP)
		return false;
	*offset = cursor_sleb(&code);
	return (!dereferenced || cursor_u8(&code) == DWARF_OP_DEREF) && !code.failed &&
	       cursor_left(&code) == 0;
}

/* GCC's frame for a function that aligns its stack, such as every i386 main. */
static struct shortcut realigned_shortcut(const struct frame *frame)
{
	const struct cfi_place bp = frame->row.saved[CPU_BP];
	int64_t cfa_offset;
	int64_t bp_offset;

	if (bp.kind != CFI_AT_EXPRESSION ||
	    !is_bp_expression(cfi_expression(&frame->fde, frame->row.cfa), true, &cfa_offset) ||
	    !is_bp_expression(cfi_expression(&frame->fde, bp), false, &bp_offset) ||
	    bp_offset != 0 || cfa_offset == INT64_MIN || !in_words(-cfa_offset, UINT16_MAX))
		return none;
	return (struct shortcut){(uint16_t)((int32_t)-cfa_offset / WORD), 1, SHORTCUT_REALIGNED};
}

static struct shortcut described_shortcut(const struct frame *frame)
{
	const struct cfi_row *row = &frame->row;
	const struct cfi_place bp = row->saved[CPU_BP];

	if (frame->fde.is_signal_frame)
		return (struct shortcut){.kind = SHORTCUT_SIGNAL};
	if (row->saved[CPU_PC].kind != CFI_AT_OFFSET || row->saved[CPU_PC].value != -WORD ||
	    row->saved[CPU_SP].kind != CFI_SAME)
		return none;
	if (row->cfa.kind == CFI_IS_EXPRESSION)
		return realigned_shortcut(frame);
	if ((row->cfa.value != CPU_SP && row->cfa.value != CPU_BP) ||
	    !in_words(row->cfa_offset, UINT16_MAX))
		return none;

	struct shortcut shortcut = {
		.words = (uint16_t)(row->cfa_offset / WORD),
		.kind = row->cfa.value == CPU_SP ? SHORTCUT_FROM_SP : SHORTCUT_FROM_BP,
	};

	if (bp.kind == CFI_SAME)
		return shortcut;
	/* The saved bp must lie within the frame, which is all that a walk checks. */
	if (bp.kind != CFI_AT_OFFSET ||
	    !in_words(-(int64_t)bp.value, MIN_OF(shortcut.words, UINT8_MAX)))
		return none;
	shortcut.bp_words = (uint8_t)(-bp.value / WORD);
	return shortcut;
}

struct shortcut shortcut_of(const struct frame *frame)
{
	switch (frame->kind) {
	case FRAME_DESCRIBED:
		return described_shortcut(frame);
	case FRAME_OUTERMOST:
		return (struct shortcut){.kind = SHORTCUT_OUTERMOST};
	case FRAME_UNDESCRIBED:
		return (struct shortcut){2, 2, SHORTCUT_GUESSED};
	default:
		return (struct shortcut){.kind = SHORTCUT_NOT_CODE};
	}
}
