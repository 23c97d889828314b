#include "unwind/compact_rule.h"

#include "unwind/expression.h"

#include "base/hit_path.h"

#define WORD ((int32_t)WORD_BYTES)

static const struct compact_rule none = {.kind = COMPACT_NONE};

static bool in_words(int64_t bytes, int64_t most)
{
	return bytes > 0 && bytes <= most * WORD && (int32_t)bytes % WORD == 0;
}

/* Matches the expression "base + offset", or with `dereferenced` "*(base + offset)". */
static bool is_offset_from(enum cpu_register base, struct cursor code, bool dereferenced,
			   int64_t *offset)
{
	if (cursor_u8(&code) != DWARF_OP_BREG0 + base)
		return false;
	*offset = cursor_sleb(&code);
	return (!dereferenced || cursor_u8(&code) == DWARF_OP_DEREF) && !code.failed &&
	       cursor_left(&code) == 0;
}

/* GCC's frame for a function that aligns its stack, such as every i386 main. */
static struct compact_rule realigned_rule(const struct frame *frame)
{
	const struct cfi_place bp = frame->row.saved[CPU_BP];
	int64_t cfa_offset;
	int64_t bp_offset;

	if (bp.kind != CFI_AT_EXPRESSION ||
	    !is_offset_from(CPU_BP, cfi_expression(&frame->fde, frame->row.cfa), true,
			    &cfa_offset) ||
	    !is_offset_from(CPU_BP, cfi_expression(&frame->fde, bp), false, &bp_offset) ||
	    bp_offset != 0 || cfa_offset == INT64_MIN || !in_words(-cfa_offset, UINT16_MAX))
		return none;
	return (struct compact_rule){(uint16_t)((int32_t)-cfa_offset / WORD), 1, COMPACT_REALIGNED};
}

/* How far above sp a signal frame has saved a register, in words; or 0. */
static int32_t saved_words(const struct frame *frame, enum cpu_register which)
{
	const struct cfi_place place = frame->row.saved[which];
	int64_t offset = frame->row.cfa_offset + place.value;

	/* The i386 vDSO of newer kernels counts from the CFA. */
	if (place.kind == CFI_AT_OFFSET && frame->row.cfa.kind != CFI_IS_EXPRESSION &&
	    frame->row.cfa.value == CPU_SP)
		return in_words(offset, UINT16_MAX) ? (int32_t)offset / WORD : 0;
	return place.kind == CFI_AT_EXPRESSION &&
			       is_offset_from(CPU_SP, cfi_expression(&frame->fde, place), false,
					      &offset) &&
			       in_words(offset, UINT16_MAX)
		       ? (int32_t)offset / WORD
		       : 0;
}

static struct compact_rule signal_rule(const struct frame *frame)
{
	const int32_t pc = saved_words(frame, CPU_PC);
	const bool is_context = saved_words(frame, CPU_BP) > 0 &&
				saved_words(frame, CPU_BP) == pc + context_distance(CPU_BP) &&
				saved_words(frame, CPU_SP) == pc + context_distance(CPU_SP);

	return (struct compact_rule){.words = is_context ? (uint16_t)pc : 0,
				     .kind = COMPACT_SIGNAL};
}

static struct compact_rule described_rule(const struct frame *frame)
{
	const struct cfi_row *row = &frame->row;
	const struct cfi_place bp = row->saved[CPU_BP];

	if (frame->fde.is_signal_frame)
		return signal_rule(frame);
	if (row->saved[CPU_PC].kind != CFI_AT_OFFSET || row->saved[CPU_PC].value != -WORD ||
	    row->saved[CPU_SP].kind != CFI_SAME)
		return none;
	if (row->cfa.kind == CFI_IS_EXPRESSION)
		return realigned_rule(frame);
	if ((row->cfa.value != CPU_SP && row->cfa.value != CPU_BP) ||
	    !in_words(row->cfa_offset, UINT16_MAX))
		return none;

	struct compact_rule rule = {
		.words = (uint16_t)(row->cfa_offset / WORD),
		.kind = row->cfa.value == CPU_SP ? COMPACT_FROM_SP : COMPACT_FROM_BP,
	};

	if (bp.kind == CFI_SAME)
		return rule;
	/* The saved bp must lie within the frame, which is all that a walk checks. */
	if (bp.kind != CFI_AT_OFFSET ||
	    !in_words(-(int64_t)bp.value, MIN_OF(rule.words, UINT8_MAX)))
		return none;
	rule.bp_words = (uint8_t)(-bp.value / WORD);
	return rule;
}

struct compact_rule compact_rule_of(const struct frame *frame)
{
	switch (frame->kind) {
	case FRAME_DESCRIBED:
		return described_rule(frame);
	case FRAME_OUTERMOST:
		return (struct compact_rule){.kind = COMPACT_OUTERMOST};
	case FRAME_UNDESCRIBED:
		return (struct compact_rule){2, 2, COMPACT_GUESSED};
	default:
		return (struct compact_rule){.kind = COMPACT_NOT_CODE};
	}
}
