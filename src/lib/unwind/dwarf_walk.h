/*
 * The DWARF walk: it reads the unwind tables anew for every frame and follows every
 * register. It crosses signal frames and starts anywhere, and --check-stacks tests the faster walks
 * against it. Hit path.
 */
#pragma once

#include "unwind/expression.h"
#include "unwind/frame.h"

struct dwarf_walk {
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
enum walk_result dwarf_walk_start(struct dwarf_walk *walk, struct stack_memory *memory,
				  const struct registers *registers, bool is_exact);
enum walk_result dwarf_walk_step(struct dwarf_walk *walk);

static inline uintptr_t dwarf_walk_pc(const struct dwarf_walk *walk)
{
	return walk->state.registers.value[CPU_PC];
}
