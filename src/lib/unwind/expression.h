/* DWARF expressions, as far as unwind rules use them. Hit path. */
#pragma once

#include "arch/cpu.h"
#include "base/cursor.h"
#include "unwind/stack_memory.h"

enum {
	DWARF_OP_DEREF = 0x06,
	DWARF_OP_BREG0 = 0x70,
};

/* What an expression can see of one frame. */
struct frame_state {
	struct registers registers;
	uint32_t known; /* a bit for each register */
	const struct stack_memory *memory;
	uintptr_t checked_page;
};

bool frame_state_register(const struct frame_state *state, uint64_t number, uintptr_t *value);
bool frame_state_read(struct frame_state *state, uintptr_t address, uintptr_t *value);

/* `first` is the value that the stack starts with. */
bool expression_evaluate(struct cursor code, struct frame_state *state, uintptr_t first,
			 uintptr_t *result);
