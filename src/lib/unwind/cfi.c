#include "unwind/cfi.h"

#include "base/hit_path.h"

/* DW_CFA_*. The last three carry an operand in their low six bits. */
enum opcode {
	NOP = 0x00,
	SET_LOC = 0x01,
	ADVANCE_LOC1 = 0x02,
	ADVANCE_LOC2 = 0x03,
	ADVANCE_LOC4 = 0x04,
	OFFSET_EXTENDED = 0x05,
	RESTORE_EXTENDED = 0x06,
	UNDEFINED = 0x07,
	SAME_VALUE = 0x08,
	REGISTER = 0x09,
	REMEMBER_STATE = 0x0a,
	RESTORE_STATE = 0x0b,
	DEF_CFA = 0x0c,
	DEF_CFA_REGISTER = 0x0d,
	DEF_CFA_OFFSET = 0x0e,
	DEF_CFA_EXPRESSION = 0x0f,
	EXPRESSION = 0x10,
	OFFSET_EXTENDED_SF = 0x11,
	DEF_CFA_SF = 0x12,
	DEF_CFA_OFFSET_SF = 0x13,
	VAL_OFFSET = 0x14,
	VAL_OFFSET_SF = 0x15,
	VAL_EXPRESSION = 0x16,
	GNU_ARGS_SIZE = 0x2e,
	ADVANCE_LOC = 0x40,
	OFFSET = 0x80,
	RESTORE = 0xc0,
};

#define OPERAND_BITS 0x3f
/* Compilers nest one deep, and this lives on the program's stack. */
#define REMEMBERED_ROWS 3

struct cfi_machine {
	const struct fde *fde;
	struct cursor code;
	uintptr_t location;
	struct cfi_row *row;
	struct cfi_row initial;
	struct cfi_row remembered[REMEMBERED_ROWS];
	size_t depth;
};

static int32_t unsigned_operand(struct cfi_machine *machine)
{
	return (int32_t)cursor_uleb(&machine->code);
}

static int32_t scaled_operand(struct cfi_machine *machine, bool is_signed)
{
	return (int32_t)(cursor_leb128(&machine->code, is_signed) *
			 (uint64_t)machine->fde->data_alignment);
}

/* An expression is kept as the distance of its length from the FDE's instructions. */
static int32_t expression_operand(struct cfi_machine *machine)
{
	const int32_t distance = (int32_t)(machine->code.at - machine->fde->instructions.at);

	(void)cursor_take(&machine->code, cursor_uleb(&machine->code));
	return distance;
}

struct cursor cfi_expression(const struct fde *fde, struct cfi_place place)
{
	struct cursor rest = place.value < 0 ? fde->initial_instructions : fde->instructions;

	rest.at = fde->instructions.at + place.value;
	return cursor_split(&rest, cursor_uleb(&rest));
}

static void set(struct cfi_machine *machine, uint64_t column, enum cfi_kind kind, int32_t value)
{
	if (column < CPU_REGISTERS)
		machine->row->saved[column] = (struct cfi_place){kind, value};
}

static void restore(struct cfi_machine *machine, uint64_t column)
{
	if (column < CPU_REGISTERS)
		machine->row->saved[column] = machine->initial.saved[column];
}

static bool run_column_instruction(struct cfi_machine *machine, enum opcode opcode)
{
	const uint64_t column = cursor_uleb(&machine->code);

	switch (opcode) {
	case OFFSET_EXTENDED:
	case OFFSET_EXTENDED_SF:
		set(machine, column, CFI_AT_OFFSET,
		    scaled_operand(machine, opcode == OFFSET_EXTENDED_SF));
		return true;
	case VAL_OFFSET:
	case VAL_OFFSET_SF:
		set(machine, column, CFI_IS_OFFSET,
		    scaled_operand(machine, opcode == VAL_OFFSET_SF));
		return true;
	case RESTORE_EXTENDED:
		restore(machine, column);
		return true;
	case UNDEFINED:
	case SAME_VALUE:
		set(machine, column, opcode == UNDEFINED ? CFI_UNDEFINED : CFI_SAME, 0);
		return true;
	case REGISTER:
		set(machine, column, CFI_IN_REGISTER, unsigned_operand(machine));
		return true;
	case EXPRESSION:
	case VAL_EXPRESSION:
		set(machine, column, opcode == EXPRESSION ? CFI_AT_EXPRESSION : CFI_IS_EXPRESSION,
		    expression_operand(machine));
		return true;
	default:
		return false;
	}
}

static bool run_cfa_instruction(struct cfi_machine *machine, enum opcode opcode)
{
	struct cfi_row *row = machine->row;

	if (opcode == DEF_CFA || opcode == DEF_CFA_SF || opcode == DEF_CFA_REGISTER)
		row->cfa = (struct cfi_place){CFI_IN_REGISTER, unsigned_operand(machine)};
	switch (opcode) {
	case DEF_CFA_REGISTER:
		return true;
	case DEF_CFA:
	case DEF_CFA_OFFSET:
		row->cfa_offset = unsigned_operand(machine);
		return true;
	case DEF_CFA_SF:
	case DEF_CFA_OFFSET_SF:
		row->cfa_offset = scaled_operand(machine, true);
		return true;
	case DEF_CFA_EXPRESSION:
		row->cfa = (struct cfi_place){CFI_IS_EXPRESSION, expression_operand(machine)};
		return true;
	default:
		return run_column_instruction(machine, opcode);
	}
}

static bool advance(struct cfi_machine *machine, uint32_t distance)
{
	machine->location += distance * machine->fde->code_alignment;
	return true;
}

static bool run_instruction(struct cfi_machine *machine)
{
	const uint8_t byte = cursor_u8(&machine->code);
	const uint8_t operand = byte & OPERAND_BITS;
	const enum opcode opcode = (enum opcode)(byte > OPERAND_BITS ? byte - operand : byte);

	switch (opcode) {
	case NOP:
		return true;
	case GNU_ARGS_SIZE:
		(void)unsigned_operand(machine);
		return true;
	case SET_LOC:
		machine->location =
			eh_frame_pointer(&machine->code, machine->fde->pointer_encoding);
		return true;
	case ADVANCE_LOC:
		return advance(machine, operand);
	case ADVANCE_LOC1:
		return advance(machine, cursor_u8(&machine->code));
	case ADVANCE_LOC2:
		return advance(machine, cursor_u16(&machine->code));
	case ADVANCE_LOC4:
		return advance(machine, cursor_u32(&machine->code));
	case OFFSET:
		set(machine, operand, CFI_AT_OFFSET, scaled_operand(machine, false));
		return true;
	case RESTORE:
		restore(machine, operand);
		return true;
	case REMEMBER_STATE:
		if (machine->depth == REMEMBERED_ROWS)
			return false;
		machine->remembered[machine->depth++] = *machine->row;
		return true;
	case RESTORE_STATE:
		if (machine->depth == 0)
			return false;
		*machine->row = machine->remembered[--machine->depth];
		return true;
	default:
		return run_cfa_instruction(machine, opcode);
	}
}

/*
 * Each push and pop is a short advance and a small offset. A function that passes arguments on the
 * stack may have thousands of these, and each of its call sites needs all that come before it.
 */
static void run_pushes(struct cfi_machine *machine, uintptr_t pc)
{
	const uint8_t *at = machine->code.at;
	uintptr_t location = machine->location;

	for (; machine->code.end - at >= 3 && (at[0] & ~OPERAND_BITS) == ADVANCE_LOC &&
	       at[1] == DEF_CFA_OFFSET && at[2] < 0x80;
	     at += 3) {
		const uintptr_t next =
			location + (at[0] & OPERAND_BITS) * machine->fde->code_alignment;

		if (next > pc)
			break;
		location = next;
		machine->row->cfa_offset = at[2];
	}
	machine->code.at = at;
	machine->location = location;
}

static bool run(struct cfi_machine *machine, struct cursor code, uintptr_t pc)
{
	machine->code = code;
	while (cursor_left(&machine->code) > 0 && machine->location <= pc) {
		if (!run_instruction(machine))
			return false;
		run_pushes(machine, pc);
	}
	return !machine->code.failed;
}

bool cfi_row_at(const struct fde *fde, uintptr_t pc, struct cfi_row *row)
{
	struct cfi_machine machine;

	*row = (struct cfi_row){.cfa.kind = CFI_UNDEFINED};
	machine.fde = fde;
	machine.location = fde->start;
	machine.row = row;
	machine.initial = *row;
	machine.depth = 0;
	if (fde->return_column != CPU_PC || !run(&machine, fde->initial_instructions, pc))
		return false;
	machine.initial = *row;
	return run(&machine, fde->instructions, pc) && row->cfa.kind != CFI_UNDEFINED;
}
