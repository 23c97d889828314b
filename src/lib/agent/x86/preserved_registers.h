/* What a call leaves intact, by the System V ABI. */
#pragma once

#include "arch/cpu.h"

static inline bool register_survives_calls(enum cpu_register which)
{
#ifdef __x86_64__
	return which == CPU_BX || which == CPU_BP || (which >= CPU_R12 && which <= CPU_R15);
#else
	return which == CPU_BX || which == CPU_BP || which == CPU_SI || which == CPU_DI;
#endif
}
