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

static inline greg_t *context_register(ucontext_t *context, enum cpu_register which)
{
	static const uint8_t slots[CPU_REGISTERS] = {
#ifdef __x86_64__
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
		REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
#else
		REG_EAX, REG_ECX, REG_EDX, REG_EBX, REG_ESP, REG_EBP, REG_ESI, REG_EDI, REG_EIP,
#endif
	};

	return &context->uc_mcontext.gregs[slots[which]];
}
/* clang-format on */

struct registers {
	uintptr_t value[CPU_REGISTERS];
};

static inline void registers_from_context(struct registers *registers, ucontext_t *context)
{
	for (enum cpu_register i = 0; i < CPU_REGISTERS; i++)
		registers->value[i] = (uintptr_t)*context_register(context, i);
}
