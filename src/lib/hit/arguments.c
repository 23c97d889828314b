#include "hit/arguments.h"

#include "hit/program_memory.h"
#include "modules/module.h"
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

/* For a size, whose string is the allocator's own. Stops at memory that cannot be read. */
static uintptr_t string_length(uintptr_t address, const struct stack_memory *memory)
{
	uintptr_t end = address;

	if (address == 0)
		return 0;
	while (stack_memory_known(memory, end) || vm_is_readable(end))
		do
			if (*(const char *)end == '\0')
				return end - address;
		while (++end % PAGE_BYTES != 0);
	return end - address;
}

static uint64_t measure(const struct operand *operand, struct call_values *values)
{
	const uintptr_t address = (uintptr_t)operand_evaluate(operand->left, values);

	if (operand->is_size)
		return string_length(address, values->stack);

	const ptrdiff_t length = program_memory_string_length(values->stack, address);

	values->is_unreadable |= length < 0;
	return length < 0 ? 0 : (uint64_t)length;
}

static uintptr_t load(const struct operand *operand, struct call_values *values)
{
	static const uint8_t sizes[] = {
		[WIDTH_WORD] = WORD_BYTES, [WIDTH_U32] = 4, [WIDTH_I32] = 4, [WIDTH_U16] = 2,
		[WIDTH_I16] = 2,           [WIDTH_U8] = 1,  [WIDTH_I8] = 1,
	};
	const uintptr_t address = (uintptr_t)operand_evaluate(operand->left, values);
	uintptr_t word = 0;

	/* A variable is readable while its module is loaded, and so is the rest of its page. */
	if (operand->left->kind == OPERAND_SYMBOL && operand->left->width == WIDTH_WORD &&
	    address % PAGE_BYTES <= PAGE_BYTES - WORD_BYTES && module_at(address) != NULL) {
		__builtin_memcpy(&word, (const void *)address, sizeof(word));
	} else if (!program_memory_read(values->stack, address, &word, sizes[operand->width])) {
		values->is_unreadable = true;
		return 0;
	}
	return word;
}

static uint64_t combine(const struct operand *operand, struct call_values *values)
{
	const uint64_t left = operand_evaluate(operand->left, values);
	const uint64_t right = operand_evaluate(operand->right, values);
	uint64_t value;

	if (operand->kind == OPERAND_DIFFERENCE)
		return operand->is_size && left < right ? 0 : left - right;

	const bool overflows = operand->kind == OPERAND_SUM
				       ? __builtin_add_overflow(left, right, &value)
				       : __builtin_mul_overflow(left, right, &value);

	return overflows && operand->is_size ? UINT64_MAX : value;
}

/* For a value that may be wider than a word. */
static uint64_t narrow_if_asked(const struct operand *operand, uint64_t value)
{
	return operand->width == WIDTH_WORD ? value : operand_narrow(operand, (uintptr_t)value);
}

uint64_t operand_evaluate(const struct operand *operand, struct call_values *values)
{
	switch (operand->kind) {
	case OPERAND_CONSTANT:
		return narrow_if_asked(operand, operand->value);
	case OPERAND_ARGUMENT:
		return operand_narrow(
			operand, argument(values->at_entry, values->stack, (size_t)operand->value));
	case OPERAND_REGISTER:
		return operand_narrow(operand, values->at_entry->value[operand->value]);
	case OPERAND_RESULT:
		return operand_narrow(operand, values->result);
	case OPERAND_TIME:
		return narrow_if_asked(operand, values->time_ns);
	case OPERAND_SYMBOL:
		return operand_narrow(operand, values->symbols[operand->value]);
	case OPERAND_SAVED:
		return values->saved[operand->value];
	case OPERAND_LOAD:
		return operand_narrow(operand, load(operand, values));
	case OPERAND_STRLEN:
		return measure(operand, values);
	case OPERAND_SUM:
	case OPERAND_DIFFERENCE:
	case OPERAND_PRODUCT:
		return narrow_if_asked(operand, combine(operand, values));
	default:
		return 0;
	}
}
