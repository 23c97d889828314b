/* The general registers, by their DWARF numbers. Safe on the hit path. */
#pragma once

#include <ucontext.h>

#include "base/compiler.h"

/* clang-format off */
enum cpu_register {
#ifdef __x86_64__
	CPU_AX, CPU_DX, CPU_CX, CPU_BX, CPU_SI, CPU_DI, CPU_BP, CPU_SP,
	CPU_R8, CPU_R9, CPU_R10, CPU_R11, CPU_R12, CPU_R13, CPU_R14, CPU_R15,
#else
	CPU_AX, CPU_CX, CPU_DX, CPU_BX, CPU_SP, CPU_BP, CPU_SI, CPU_DI,
#endif
	CPU_PC,
	CPU_REGISTERS,
};

/* Its place among the registers that a signal frame saves. */
static inline size_t context_index(enum cpu_register which)
{
	static const uint8_t slots[CPU_REGISTERS] = {
#ifdef __x86_64__
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
		REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
#else
		REG_EAX, REG_ECX, REG_EDX, REG_EBX, REG_ESP, REG_EBP, REG_ESI, REG_EDI, REG_EIP,
#endif
	};

	return slots[which];
}
/* clang-format on */

static inline greg_t *context_register(ucontext_t *context, enum cpu_register which)
{
	return &context->uc_mcontext.gregs[context_index(which)];
}

struct registers {
	uintptr_t value[CPU_REGISTERS];
};

static inline void registers_from_context(struct registers *registers, ucontext_t *context)
{
	for (enum cpu_register i = 0; i < CPU_REGISTERS; i++)
		registers->value[i] = (uintptr_t)*context_register(context, i);
}

/* The caller's registers, with an exact pc. They hold while the calling function runs. */
ALWAYS_INLINE void registers_capture(struct registers *registers)
{
#ifdef __x86_64__
	__asm__ volatile("mov %%rbx, 3*8(%0); mov %%rbp, 6*8(%0); mov %%rsp, 7*8(%0)\n"
			 "mov %%r12, 12*8(%0); mov %%r13, 13*8(%0)\n"
			 "mov %%r14, 14*8(%0); mov %%r15, 15*8(%0)\n"
			 "1: lea 1b(%%rip), %%rax; mov %%rax, 16*8(%0)"
			 :
			 : "c"(registers->value)
			 : "rax", "memory");
#else
	__asm__ volatile("mov %%ebx, 3*4(%0); mov %%esp, 4*4(%0); mov %%ebp, 5*4(%0)\n"
			 "mov %%esi, 6*4(%0); mov %%edi, 7*4(%0)\n"
			 "call 1f; 1: pop %%eax; mov %%eax, 8*4(%0)"
			 :
			 : "c"(registers->value)
			 : "eax", "memory");
#endif
}

/* Where the return address is when a function is entered. */
ALWAYS_INLINE uintptr_t *registers_return_slot(const struct registers *at_entry)
{
	return (uintptr_t *)at_entry->value[CPU_SP];
}

/* How many integer arguments come in registers. The others follow the return address. */
#ifdef __x86_64__
#define CPU_REGISTER_ARGUMENTS 6
#else
#define CPU_REGISTER_ARGUMENTS 0
#endif

/* Sets `value` to integer argument `number`, from 1. False if that one is on the stack. */
ALWAYS_INLINE bool registers_argument(const struct registers *at_entry, size_t number,
				      uintptr_t *value)
{
#ifdef __x86_64__
	static const uint8_t order[CPU_REGISTER_ARGUMENTS] = {CPU_DI, CPU_SI, CPU_DX,
							      CPU_CX, CPU_R8, CPU_R9};

	if (LIKELY(number - 1 < CPU_REGISTER_ARGUMENTS)) {
		*value = at_entry->value[order[number - 1]];
		return true;
	}
#endif
	(void)at_entry;
	(void)number;
	*value = 0;
	return false;
}
