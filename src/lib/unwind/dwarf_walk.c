#include "unwind/dwarf_walk.h"

#include "patch/probe.h"
#include "unwind/compact_rule.h"
#include "unwind/thunks.h"
#include "unwind/x86/code_bytes.h"

#include "base/hit_path.h"

#define ALL_REGISTERS ((1U << CPU_REGISTERS) - 1)

/* i386's get_pc_thunk often comes from a start-up file that has no unwind rules. */
static bool is_in_pc_thunk(struct dwarf_walk *walk)
{
	for (uintptr_t offset = 0; WORD_BYTES == 4 && offset <= PC_THUNK_LAST_OFFSET;
	     offset += PC_THUNK_LAST_OFFSET) {
		uintptr_t code;

		if (frame_state_read(&walk->state, dwarf_walk_pc(walk) - offset, &code) &&
		    is_pc_thunk(code))
			return true;
	}
	return false;
}

/* Moves a pc in a stub or a thunk to the original instruction that it replaces. */
static void leave_generated_code(struct dwarf_walk *walk)
{
	uintptr_t *value = walk->state.registers.value;
	size_t pushed = 0;

	if (walk->is_exact && is_in_pc_thunk(walk) &&
	    frame_state_read(&walk->state, value[CPU_SP], &value[CPU_PC]))
		value[CPU_SP] += WORD_BYTES;
	if (walk->is_exact && probe_original_pc(&value[CPU_PC], &pushed))
		value[CPU_SP] += pushed;
	if (thunks_hold(value[CPU_PC])) {
		value[CPU_SP] += thunk_pushed_bytes(value[CPU_PC]);
		value[CPU_PC] = thunk_return_address(value[CPU_PC]);
		walk->is_exact = false;
	}
}

static enum walk_result arrive(struct dwarf_walk *walk)
{
	const bool callee_is_ours = walk->is_ours;
	const struct frame *frame = &walk->frame;

	leave_generated_code(walk);
	if (dwarf_walk_pc(walk) == 0)
		return WALK_DONE;
	frame_describe(dwarf_walk_pc(walk), walk->is_exact, &walk->frame);
	walk->is_ours =
		(frame->module != NULL && frame->module->is_ours) ||
		(callee_is_ours && frame->kind == FRAME_DESCRIBED && frame->fde.is_signal_frame);
	return frame->kind == FRAME_NOT_CODE ? WALK_BROKEN : WALK_ON;
}

enum walk_result dwarf_walk_start(struct dwarf_walk *walk, struct stack_memory *memory,
				  const struct registers *registers, bool is_exact)
{
	walk->state = (struct frame_state){*registers, ALL_REGISTERS, memory, 0};
	walk->is_exact = is_exact;
	walk->is_ours = false;
	walk->memory = memory;
	(void)stack_memory_is_own(memory, registers->value[CPU_SP]);
	return arrive(walk);
}

static bool find_cfa(struct dwarf_walk *walk, uintptr_t *cfa)
{
	const struct cfi_row *row = &walk->frame.row;

	if (row->cfa.kind == CFI_IS_EXPRESSION)
		return expression_evaluate(cfi_expression(&walk->frame.fde, row->cfa), &walk->state,
					   0, cfa);
	if (!frame_state_register(&walk->state, (uint64_t)row->cfa.value, cfa))
		return false;
	*cfa += (uintptr_t)row->cfa_offset;
	return true;
}

static bool recover(struct dwarf_walk *walk, enum cpu_register which, uintptr_t cfa,
		    uintptr_t *value)
{
	const struct cfi_place place = walk->frame.row.saved[which];

	switch (place.kind) {
	case CFI_SAME:
		*value = cfa;
		return which == CPU_SP ||
		       (which != CPU_PC && frame_state_register(&walk->state, which, value));
	case CFI_AT_OFFSET:
		return frame_state_read(&walk->state, cfa + (uintptr_t)place.value, value);
	case CFI_IS_OFFSET:
		*value = cfa + (uintptr_t)place.value;
		return true;
	case CFI_IN_REGISTER:
		return frame_state_register(&walk->state, (uint64_t)place.value, value);
	case CFI_AT_EXPRESSION:
	case CFI_IS_EXPRESSION:
		return expression_evaluate(cfi_expression(&walk->frame.fde, place), &walk->state,
					   cfa, value) &&
		       (place.kind == CFI_IS_EXPRESSION ||
			frame_state_read(&walk->state, *value, value));
	default:
		return false;
	}
}

/* Until our handler has rewound it, the pc of a breakpoint's signal is one byte too far. */
static void rewind_breakpoint(struct dwarf_walk *walk)
{
	uintptr_t *pc = &walk->state.registers.value[CPU_PC];
	const struct module *module = module_at(*pc);
	struct fde fde;
	uintptr_t code;

	if (module != NULL && eh_frame_find(module, *pc, &fde) && fde.start < *pc &&
	    frame_state_read(&walk->state, *pc - 1, &code) && (uint8_t)code == BREAKPOINT_OPCODE)
		(*pc)--;
}

static bool step_by_rules(struct dwarf_walk *walk)
{
	const uint32_t essential = 1U << CPU_PC | 1U << CPU_SP;
	struct registers caller = {{0}};
	uint32_t known = 0;
	uintptr_t cfa;

	if (!find_cfa(walk, &cfa))
		return false;
	for (enum cpu_register i = 0; i < CPU_REGISTERS; i++)
		known |= (uint32_t)recover(walk, i, cfa, &caller.value[i]) << i;
	if ((known & essential) != essential)
		return false;
	/* Only a signal frame may lead to another stack; vfork keeps its return address elsewhere.
	 */
	const uintptr_t sp = walk->state.registers.value[CPU_SP];

	if (walk->frame.fde.is_signal_frame)
		(void)stack_memory_is_own(walk->memory, caller.value[CPU_SP]);
	else if (caller.value[CPU_SP] < sp || (caller.value[CPU_SP] == sp && !walk->is_exact))
		return false;
	walk->state.registers = caller;
	walk->state.known = known;
	walk->is_exact = walk->frame.fde.is_signal_frame;
	if (walk->is_exact && walk->is_ours)
		rewind_breakpoint(walk);
	return true;
}

static bool step_by_frame_pointer(struct dwarf_walk *walk)
{
	uintptr_t *value = walk->state.registers.value;
	struct frame_cursor frame = {.return_slot = (const uintptr_t *)value[CPU_SP] - 1};
	uintptr_t top;

	if (!frame_state_register(&walk->state, CPU_BP, &frame.bp) ||
	    !frame_state_read(&walk->state, value[CPU_SP], &top))
		return false;
	struct stack_span span = stack_span_at(walk->memory, value[CPU_SP]);

	if (!compact_rule_follow(compact_rule_of(&walk->frame), &span, &frame))
		return false;
	value[CPU_PC] = *frame.return_slot;
	value[CPU_SP] = (uintptr_t)(frame.return_slot + 1);
	value[CPU_BP] = frame.bp;
	walk->is_exact = false;
	return true;
}

enum walk_result dwarf_walk_step(struct dwarf_walk *walk)
{
	if (walk->frame.kind == FRAME_OUTERMOST)
		return WALK_DONE;
	if (walk->frame.kind == FRAME_DESCRIBED ? step_by_rules(walk) : step_by_frame_pointer(walk))
		return arrive(walk);
	return WALK_BROKEN;
}
