#include "config/register_names.h"

#include "arch/cpu.h"

/* rax or eax, and so on. */
static bool find_old_register(struct operand *operand, struct span name)
{
	static const struct {
		char name[3];
		uint8_t number;
	} registers[] = {{"ax", CPU_AX}, {"bx", CPU_BX}, {"cx", CPU_CX}, {"dx", CPU_DX},
			 {"si", CPU_SI}, {"di", CPU_DI}, {"bp", CPU_BP}, {"sp", CPU_SP}};
	const bool is_wide = span_take(&name, "r");

	if (!is_wide && !span_take(&name, "e"))
		return false;
	for (size_t i = 0; i < COUNT_OF(registers); i++) {
		if (!span_is(name, registers[i].name))
			continue;
		operand->kind = is_wide && WORD_BYTES == 4 ? OPERAND_FOREIGN : OPERAND_REGISTER;
		operand->width = is_wide ? WIDTH_WORD : WIDTH_U32;
		operand->value = registers[i].number;
		return true;
	}
	return false;
}

/* r8 to r15, or r8d to r15d. Their DWARF numbers are the ones in their names. */
static bool find_new_register(struct operand *operand, struct span name)
{
	if (!span_take(&name, "r") || !span_take_number(&name, &operand->value))
		return false;
	operand->kind = WORD_BYTES == 4 ? OPERAND_FOREIGN : OPERAND_REGISTER;
	operand->width = span_take(&name, "d") ? WIDTH_U32 : WIDTH_WORD;
	return name.length == 0 && operand->value >= 8 && operand->value <= 15;
}

bool register_parse(struct operand *operand, struct span name, struct error *err)
{
	return find_old_register(operand, name) || find_new_register(operand, name) ||
	       fail(err, "'%%%.*s' is no register: expected one such as %%rdi, %%r8 or %%eax",
		    SPAN_SHOWN(name));
}
