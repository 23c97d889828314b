/* Evaluates the values of a SPEC. A wrong SPEC never faults. Hit path. */
#pragma once

#include "arch/cpu.h"
#include "config/rule.h"
#include "unwind/stack_memory.h"

/* What the values of one call are read from. */
struct call_values {
	const struct registers *at_entry; /* NULL after the return */
	const struct stack_memory *stack;
	const uintptr_t *symbols; /* the addresses of clauses.symbols */
	const uint64_t *saved;    /* after the return: the values of clauses.saved */
	uintptr_t result;
	uint64_t time_ns;
	bool is_unreadable; /* set by a load from a bad address, which gives 0 */
};

uint64_t operand_evaluate(const struct operand *operand, struct call_values *values);

/* Applies the operand's width to a register or a word of memory. */
ALWAYS_INLINE uint64_t operand_narrow(const struct operand *operand, uintptr_t word)
{
	static const uint8_t unused_bits[] = {
		[WIDTH_U32] = 32, [WIDTH_I32] = 32, [WIDTH_U16] = 48,
		[WIDTH_I16] = 48, [WIDTH_U8] = 56,  [WIDTH_I8] = 56,
	};

	if (LIKELY(operand->width == WIDTH_WORD))
		return operand->is_size ? word : (uint64_t)(intptr_t)word;

	const unsigned shift = unused_bits[operand->width];
	const uint64_t top = (uint64_t)word << shift;

	if (!operand_is_signed(operand))
		return top >> shift;
	return operand->is_size && (int64_t)top < 0 ? 0 : (uint64_t)((int64_t)top >> shift);
}

/* 0 for an operand that is absent. The commonest ones take no call. */
ALWAYS_INLINE uint64_t operand_value(const struct operand *operand, struct call_values *values)
{
	uintptr_t word;

	if (operand->kind == OPERAND_ARGUMENT &&
	    registers_argument(values->at_entry, (size_t)operand->value, &word))
		return operand_narrow(operand, word);
	if (operand->kind == OPERAND_RESULT)
		return operand_narrow(operand, values->result);
	if (operand->kind <= OPERAND_CONSTANT && operand->width == WIDTH_WORD)
		return operand->value;
	return operand_evaluate(operand, values);
}

/* The function's integer argument `number`, from 1. */
uintptr_t hit_argument(const struct registers *at_entry, size_t number);
