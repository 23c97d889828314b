#include "query/slow_calls.h"

#include "util/xalloc.h"

#include <string.h>

#define CAPACITY ((size_t)4 * MAX_SLOW_CALLS)

static int compare_calls(const void *left, const void *right)
{
	const struct slow_call *a = left;
	const struct slow_call *b = right;

	if (a->ns != b->ns)
		return ORDER_OF(b->ns, a->ns);
	if (a->stack != b->stack)
		return ORDER_OF(a->stack, b->stack);
	return a->thread != b->thread ? strcmp(a->thread, b->thread)
				      : ORDER_OF(a->is_stack_maximum, b->is_stack_maximum);
}

/* A stack's maximum is often among its thread's slowest calls too. */
static bool repeats(const struct slow_call *call, const struct slow_call *before)
{
	return call->is_stack_maximum && call->ns == before->ns && call->stack == before->stack &&
	       call->thread == before->thread;
}

void slow_calls_finish(struct selection *selection)
{
	struct slow_call *calls = selection->slowest;
	size_t kept = 0;

	memory_sort(calls, selection->slowest_count, sizeof(*calls), compare_calls);
	for (size_t i = 0; i < selection->slowest_count && kept < MAX_SLOW_CALLS; i++)
		if (kept == 0 || !repeats(&calls[i], &calls[kept - 1]))
			calls[kept++] = calls[i];
	selection->slowest_count = kept;
	if (kept == MAX_SLOW_CALLS)
		selection->slowest_floor_ns = calls[kept - 1].ns;
}

void slow_calls_offer(struct selection *selection, struct slow_call call)
{
	if (selection->slowest == NULL)
		selection->slowest = NEW_ARRAY(struct slow_call, CAPACITY);
	if (selection->slowest_count == CAPACITY)
		slow_calls_finish(selection);
	selection->slowest[selection->slowest_count++] = call;
}
