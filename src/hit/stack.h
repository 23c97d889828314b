/*
 * From a hit to its node in the thread's tree.
 *
 * Few frames change between hits, so the last stack is remembered, as the list of stack words that
 * its walk depended on: return addresses, and the saved frame pointers that locate a frame. A walk
 * stops at the first frame from which all those words still hold. Hit path.
 */
#pragma once

#include "hit/sites.h"
#include "record/tree.h"

struct stack_word {
	const uintptr_t *slot;
	uintptr_t value;
};

/* What a walk that joins at a return address goes on from. */
struct stack_joint {
	struct place place;
	uintptr_t bp;
	uint32_t depth;
	bool is_frame; /* false beside a word that is no return address */
	bool needs_bp;
};

struct stack_step {
	struct short_frame frame;
	profile_ref site;
	struct shortcut shortcut;
};

struct stack_walker {
	struct stack_memory memory;
	size_t innermost;         /* index of the last remembered word; 0 when there are none */
	struct stack_word *words; /* outermost first, after a sentinel */
	struct stack_joint *joints;
	struct stack_step *steps; /* scratch: the frames of this walk, innermost first */
	size_t step_capacity;
	uint32_t depth;
	bool checks_itself;
};

/* For the calling thread, on a zeroed or used walker. */
bool stack_walker_init(struct stack_walker *walker, uint32_t depth, bool checks_itself);

static inline void stack_walker_forget(struct stack_walker *walker)
{
	walker->innermost = 0;
}

/*
 * The stack of the call whose return address is in `frame`. `at_entry` has the callee's registers,
 * or is NULL if the callee is the function of ours that is asking.
 */
struct place stack_of_call(struct stack_walker *walker, struct tree *tree, struct short_frame frame,
			   const struct registers *at_entry);

/* The stack of an interrupted instruction, or for NULL that of the library's caller. */
struct place stack_of_sample(struct stack_walker *walker, struct tree *tree,
			     const struct registers *interrupted);
