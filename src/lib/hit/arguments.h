/* The values that a SPEC names, at a function's entry. A wrong SPEC never faults. Hit path. */
#pragma once

#include "arch/cpu.h"
#include "config/rule.h"
#include "unwind/stack_memory.h"

/* 0 for an operand that is absent or cannot be read. */
uintptr_t operand_word(const struct operand *operand, const struct registers *at_entry,
		       const struct stack_memory *memory);

/* A negative factor counts as 0, and an overflow as the largest size. */
uint64_t operand_size(const struct expression *size, const struct registers *at_entry,
		      const struct stack_memory *memory);

/* Stops at memory that cannot be read. */
uint64_t operand_string_length(uintptr_t address, const struct stack_memory *memory);

/* The function's integer argument `number`, from 1. */
uintptr_t hit_argument(const struct registers *at_entry, size_t number);
