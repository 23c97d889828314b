/*
 * An installed probe. Its owner provides the struct and never frees it.
 *
 * With the jump engine, the function's first bytes lead to a stub that changes no flag and does
 *	push %rax; mov $probe, %rax; jmp *(%rax)
 * so `entry` finds the program's %rax on top of the return address, and must jump to `resume`. With
 * trap and leapfrog, the SIGTRAP handler calls `on_trap` and then resumes the function.
 */
#pragma once

#include "arch/cpu.h"

struct probe {
	void (*entry)(void); /* the owner may change it at any time */
	const void *resume;  /* the relocated first instructions: callable as the function itself */
	/*
	 * `context` has the registers at the function's entry, except for the pc. The callee may
	 * replace the return address on the stack. The signal mask is the program's.
	 */
	void (*on_trap)(struct probe *probe, ucontext_t *context);
	uintptr_t address;
};

/*
 * If `*pc` lies in a stub or in relocated code, sets it to the original instruction whose unwind
 * rule holds there once `*pushed` bytes are popped. Safe on the hit path.
 */
bool probe_original_pc(uintptr_t *pc, size_t *pushed);
