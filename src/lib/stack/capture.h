/*
 * From a hit to its node in the thread's calling-context tree, in the first of three ways that
 * works:
 *
 * 1. The stack cache has the whole stack.
 * 2. A walk by compact rules, which stops where the rest equals the previous stack. That stack is
 *    kept as the words that its walk read: return addresses, and saved frame pointers that locate a
 *    frame. Return addresses alone would not do, since alloca moves frames under equal ones.
 * 3. The DWARF walk, for frames that have no compact rule.
 *
 * Hit path.
 */
#pragma once

#include "stack/capture_dwarf.h"

/* For the calling thread, on a used walker, or one that is zeroed but for its `cache`. */
bool stack_walker_init(struct stack_walker *walker, uint32_t depth, bool checks_itself);

/* Forgets the previous and the cached stacks. */
static inline void stack_walker_forget(struct stack_walker *walker)
{
	walker->innermost = 0;
	walker->forget_count++;
	stack_cache_clear(walker->cache);
}

/* For a stack that stack_cache_find missed. */
struct stack *stack_walk(struct stack_walker *walker, struct cct *cct, struct frame_cursor frame,
			 const struct registers *at_entry);

/* For a stack_mixer: as stack_find would be without it. */
struct stack *stack_find_native(struct stack_walker *walker, struct cct *cct,
				struct frame_cursor frame, const struct registers *at_entry);

/*
 * The stack of the call whose return address is in `frame`, valid until the next one is asked for.
 * `at_entry` has the callee's registers, or is NULL if the callee is the function that is asking.
 */
ALWAYS_INLINE struct stack *stack_find(struct stack_walker *walker, struct cct *cct,
				       struct frame_cursor frame, const struct registers *at_entry)
{
	struct stack *stack = stack_cache_find(walker->cache, frame, STACK_FINAL);

	return LIKELY(stack != NULL) ? stack : stack_walk(walker, cct, frame, at_entry);
}

/* The same, but it obeys --check-stacks. */
ALWAYS_INLINE struct stack *stack_of_call(struct stack_walker *walker, struct cct *cct,
					  struct frame_cursor frame,
					  const struct registers *at_entry)
{
	struct stack *stack = stack_find(walker, cct, frame, at_entry);

	if (UNLIKELY(walker->checks_itself))
		stack_check(walker, cct, stack->node, at_entry);
	return stack;
}

/* The ref of the counters under a stack if the stack has them at hand, else 0. */
ALWAYS_INLINE profile_ref stack_counters_fast(const struct stack *stack, struct leaf leaf)
{
	return LIKELY(stack->probe == leaf.probe && leaf.bucket < STACK_BUCKETS)
		       ? stack->counters[leaf.bucket]
		       : 0;
}

profile_ref stack_counters_slow(struct stack *stack, struct cct *cct, struct leaf leaf);

/* The ref of the counters under a stack, or 0 if there is no room for them. */
ALWAYS_INLINE profile_ref stack_counters(struct stack *stack, struct cct *cct, struct leaf leaf)
{
	const profile_ref ref = stack_counters_fast(stack, leaf);

	return LIKELY(ref != 0) ? ref : stack_counters_slow(stack, cct, leaf);
}
