/* One hit at a function's entry, as its actions see it. Hit path. */
#pragma once

#include "thread/thread_state.h"

struct hit {
	struct thread_state *thread; /* entered */
	const struct registers *registers;
	struct frame_cursor frame; /* of the function's caller */
	bool is_recording;         /* see thread_is_recording */
	bool is_diverted;          /* this hit put a thunk in place of the return address */
	struct stack *stack;       /* NULL until hit_stack has found it */
	uint64_t ticks;            /* under --time, the clock when the hit began */
};

/* Finds the stack once, however many actions want it. */
ALWAYS_INLINE struct stack *hit_stack(struct hit *hit)
{
	struct thread_state *thread = hit->thread;

	if (hit->stack == NULL)
		hit->stack =
			stack_of_call(&thread->walker, &thread->cct, hit->frame, hit->registers);
	return hit->stack;
}
