#include "hit/arguments.h"

#include "os/vm.h"

#include "base/hit_path.h"

static uintptr_t argument(const struct registers *at_entry, const struct stack_memory *memory,
			  size_t number)
{
	uintptr_t value;

	if (registers_argument(at_entry, number, &value))
		return value;
	const uintptr_t sp = at_entry->value[CPU_SP];
	uintptr_t checked_page = ROUND_DOWN(sp, PAGE_BYTES);

	(void)stack_memory_read(memory, &checked_page,
				sp + (number - CPU_REGISTER_ARGUMENTS) * WORD_BYTES, &value);
	return value;
}

uintptr_t hit_argument(const struct registers *at_entry, size_t number)
{
	return argument(at_entry, &(const struct stack_memory){0}, number);
}

uint64_t operand_string_length(uintptr_t address, const struct stack_memory *memory)
{
	uintptr_t end = address;

	while (stack_memory_known(memory, end) || vm_is_readable(end))
		do
			if (*(const char *)end == '\0')
				return end - address;
		while (++end % PAGE_BYTES != 0);
	return end - address;
}

uintptr_t operand_word(const struct operand *operand, const struct registers *at_entry,
		       const struct stack_memory *memory)
{
	uintptr_t value = 0;

	if (operand->kind == OPERAND_ARGUMENT)
		value = argument(at_entry, memory, (size_t)operand->value);
	else if (operand->kind == OPERAND_REGISTER)
		value = at_entry->value[operand->value];
	else if (operand->kind == OPERAND_CONSTANT)
		value = (uintptr_t)operand->value;
	return operand->width == WIDTH_WORD ? value : (uint32_t)value;
}

static uint64_t factor(const struct operand *operand, const struct registers *at_entry,
		       const struct stack_memory *memory)
{
	if (operand->kind == OPERAND_CONSTANT)
		return operand->value;
	const uintptr_t value = operand_word(operand, at_entry, memory);

	if (operand->is_strlen)
		return value != 0 ? operand_string_length(value, memory) : 0;
	return operand->width == WIDTH_I32 && (int32_t)value < 0 ? 0 : value;
}

uint64_t operand_size(const struct expression *size, const struct registers *at_entry,
		      const struct stack_memory *memory)
{
	uint64_t sum = 0;
	uint64_t product = 0;

	for (size_t i = 0; i < size->count; i++) {
		const uint64_t value = factor(&size->operands[i], at_entry, memory);

		if (i > 0 && !size->operands[i].starts_term) {
			if (__builtin_mul_overflow(product, value, &product))
				return UINT64_MAX;
		} else if (__builtin_add_overflow(sum, product, &sum)) {
			return UINT64_MAX;
		} else {
			product = value;
		}
	}
	return __builtin_add_overflow(sum, product, &sum) ? UINT64_MAX : sum;
}
