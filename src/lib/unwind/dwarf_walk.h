/*
 * The plain stack walk: it reads the unwind tables anew for every frame and follows every
 * register. It crosses signal frames and starts anywhere, and the fast walk is tested against it.
 * Hit path.
 */
#pragma once

#include "unwind/expression.h"
#include "unwind/frame.h"

struct walk {
	struct frame_state state;
	struct frame frame;
	bool is_exact; /* the pc is an interrupted instruction rather than a return address */
	bool is_ours;  /* the frame is the library's, or the signal frame of a handler of ours */
	struct stack_memory *memory;
};

enum walk_result {
	WALK_ON,
	WALK_DONE,
	WALK_BROKEN,
};

/* Each of these leaves `walk` at a frame if it returns WALK_ON. */
enum walk_result walk_start(struct walk *walk, struct stack_memory *memory,
			    const struct registers *registers, bool is_exact);
enum walk_result walk_step(struct walk *walk);

static inline uintptr_t walk_pc(const struct walk *walk)
{
	return walk->state.registers.value[CPU_PC];
}

/* The caller's registers, with an exact pc. They hold while the calling function runs. */
ALWAYS_INLINE void walk_capture(struct registers *registers)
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
