/*
 * From a hit to its node in the thread's tree.
 *
 * A hot stack is found among the memos. For the others, few frames change between hits, so the last
 * stack is remembered, as the list of stack words that its walk depended on: return addresses, and
 * the saved frame pointers that locate a frame. A walk stops at the first frame from which all
 * those words still hold. Hit path.
 */
#pragma once

#include "stack/frame_cache.h"
#include "stack/stack_cache.h"

/* What a walk that joins at a return address goes on from. */
struct resume_point {
	node_id node;
	uintptr_t bp;
	uint32_t depth;
	bool is_frame; /* false beside a word that is no return address */
	bool needs_bp;
};

struct stack_step {
	struct frame_cursor frame;
	profile_ref site;
	struct compact_rule rule;
};

struct stack_walker {
	struct stack_cache *cache;
	struct stack walked; /* the answer for a stack that has no memo */
	struct stack_memory memory;
	size_t innermost;         /* index of the last remembered word; 0 when there are none */
	struct stack_word *words; /* outermost first, after a sentinel */
	struct resume_point *resume_points;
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
	stack_cache_clear(walker->cache);
}

/*
 * Set while an interpreter's stack is to replace the outer native frames. It returns false to leave
 * the stack as it is, and with `keeps_vectors` must not change a vector register.
 */
extern HIDDEN bool (*stack_mixer)(struct stack_walker *walker, struct frame_cursor frame,
				  bool keeps_vectors, node_id *node);

struct stack *stack_walk(struct stack_walker *walker, struct cct *cct, struct frame_cursor frame,
			 const struct registers *at_entry, uint32_t hash);

/* Warns if the plain walk finds another stack than `place`. */
void stack_check(struct stack_walker *walker, struct cct *cct, node_id node,
		 const struct registers *at_entry);

/*
 * The stack of the call whose return address is in `frame`, valid until the next one is asked for.
 * `at_entry` has the callee's registers, or is NULL if the callee is the function that is asking.
 */
ALWAYS_INLINE struct stack *stack_of_call(struct stack_walker *walker, struct cct *cct,
					  struct frame_cursor frame,
					  const struct registers *at_entry)
{
	uint32_t hash;
	struct stack *stack = stack_cache_find(walker->cache, frame, &hash);

	if (UNLIKELY(stack == NULL))
		stack = stack_walk(walker, cct, frame, at_entry, hash);
	if (UNLIKELY(walker->checks_itself))
		stack_check(walker, cct, stack->node, at_entry);
	return stack;
}

/* The ref of the counters under a stack, or 0 if there is no room for them. */
ALWAYS_INLINE profile_ref stack_counters(struct stack *stack, struct cct *cct, struct leaf leaf)
{
	if (LIKELY(stack->probe == leaf.probe && stack->size_class == leaf.size_class))
		return stack->counters;
	stack->counters = cct_counters(cct, stack->node, leaf);
	stack->probe = stack->counters != 0 ? leaf.probe : 0;
	stack->size_class = leaf.size_class;
	return stack->counters;
}

/* The stack of an interrupted instruction, or for NULL that of the library's caller. */
node_id stack_of_sample(struct stack_walker *walker, struct cct *cct,
			const struct registers *interrupted);
