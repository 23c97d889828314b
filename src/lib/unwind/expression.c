#include "unwind/expression.h"

#include "base/hit_path.h"

/* DW_OP_* */
enum {
	CONST1U = 0x08,
	CONST1S = 0x09,
	CONST2U = 0x0a,
	CONST2S = 0x0b,
	CONST4U = 0x0c,
	CONST4S = 0x0d,
	CONSTU = 0x10,
	CONSTS = 0x11,
	DUP = 0x12,
	DROP = 0x13,
	AND = 0x1a,
	MINUS = 0x1c,
	MUL = 0x1e,
	OR = 0x21,
	PLUS = 0x22,
	PLUS_UCONST = 0x23,
	SHL = 0x24,
	SHR = 0x25,
	EQ = 0x29,
	GE = 0x2a,
	LT = 0x2d,
	LIT0 = 0x30,
	NUMBERED_OPERATIONS = 32,
};

#define STACK_DEPTH 8

struct expression_machine {
	struct cursor code;
	struct frame_state *state;
	uintptr_t stack[STACK_DEPTH];
	size_t depth;
};

bool frame_state_register(const struct frame_state *state, uint64_t number, uintptr_t *value)
{
	if (number >= CPU_REGISTERS || !(state->known >> number & 1))
		return false;
	*value = state->registers.value[number];
	return true;
}

bool frame_state_read(struct frame_state *state, uintptr_t address, uintptr_t *value)
{
	return stack_memory_read(state->memory, &state->checked_page, address, value);
}

static bool push(struct expression_machine *machine, uintptr_t value)
{
	if (machine->depth == STACK_DEPTH)
		return false;
	machine->stack[machine->depth++] = value;
	return true;
}

static uintptr_t pop(struct expression_machine *machine)
{
	if (machine->depth > 0)
		return machine->stack[--machine->depth];
	cursor_fail(&machine->code);
	return 0;
}

static bool run_binary(struct expression_machine *machine, uint8_t operation)
{
	const uintptr_t right = pop(machine);
	const uintptr_t left = pop(machine);

	switch (operation) {
	case AND:
		return push(machine, left & right);
	case OR:
		return push(machine, left | right);
	case PLUS:
		return push(machine, left + right);
	case MINUS:
		return push(machine, left - right);
	case MUL:
		return push(machine, left * right);
	case SHL:
		return right < 8 * WORD_BYTES && push(machine, left << right);
	case SHR:
		return right < 8 * WORD_BYTES && push(machine, left >> right);
	case EQ:
		return push(machine, left == right);
	case GE:
		return push(machine, (intptr_t)left >= (intptr_t)right);
	case LT:
		return push(machine, (intptr_t)left < (intptr_t)right);
	default:
		return false;
	}
}

static bool run_operation(struct expression_machine *machine)
{
	struct cursor *code = &machine->code;
	const uint8_t operation = cursor_u8(code);
	uintptr_t value;

	if (operation >= LIT0 && operation < LIT0 + NUMBERED_OPERATIONS)
		return push(machine, (uintptr_t)operation - LIT0);
	if (operation >= DWARF_OP_BREG0 && operation < DWARF_OP_BREG0 + NUMBERED_OPERATIONS)
		return frame_state_register(machine->state, (uint64_t)operation - DWARF_OP_BREG0,
					    &value) &&
		       push(machine, value + (uintptr_t)cursor_sleb(code));
	switch (operation) {
	case DWARF_OP_DEREF:
		return frame_state_read(machine->state, pop(machine), &value) &&
		       push(machine, value);
	case CONST1U:
		return push(machine, cursor_u8(code));
	case CONST1S:
		return push(machine, (uintptr_t)(int8_t)cursor_u8(code));
	case CONST2U:
		return push(machine, cursor_u16(code));
	case CONST2S:
		return push(machine, (uintptr_t)(int16_t)cursor_u16(code));
	case CONST4U:
		return push(machine, cursor_u32(code));
	case CONST4S:
		return push(machine, (uintptr_t)(int32_t)cursor_u32(code));
	case CONSTU:
	case CONSTS:
		return push(machine, (uintptr_t)cursor_leb128(code, operation == CONSTS));
	case PLUS_UCONST:
		value = pop(machine);
		return push(machine, value + (uintptr_t)cursor_uleb(code));
	case DUP:
		value = pop(machine);
		(void)push(machine, value);
		return push(machine, value);
	case DROP:
		(void)pop(machine);
		return true;
	default:
		return run_binary(machine, operation);
	}
}

bool expression_evaluate(struct cursor code, struct frame_state *state, uintptr_t first,
			 uintptr_t *result)
{
	struct expression_machine machine = {
		.code = code, .state = state, .stack = {first}, .depth = 1};

	while (cursor_left(&machine.code) > 0)
		if (!run_operation(&machine))
			return false;
	*result = pop(&machine);
	return !machine.code.failed;
}
