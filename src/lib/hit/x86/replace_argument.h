/* Lets a hook change the call that it sees. Hit path. */
#pragma once

#include "arch/cpu.h"

/* Makes the hooked function get `value` as its argument `number`, from 1 to 6. */
static inline void hit_replace_argument(const struct registers *at_entry, size_t number,
					const void *value)
{
#ifdef __x86_64__
	static const uint8_t order[] = {CPU_DI, CPU_SI, CPU_DX, CPU_CX, CPU_R8, CPU_R9};

	/* The entry restores the registers from this very struct. */
	((struct registers *)at_entry)->value[order[number - 1]] = (uintptr_t)value;
#else
	registers_return_slot(at_entry)[number] = (uintptr_t)value;
#endif
}
