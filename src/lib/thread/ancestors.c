#include "thread/ancestors.h"

#include "base/hit_path.h"

/* A daemon forks twice, and its workers once more. */
#define MAX_ANCESTORS 4U

static const struct process_state *current;
static uint32_t current_session;
static struct ancestor ancestors[MAX_ANCESTORS]; /* a ring */
static size_t generations;

static void add_ancestor(const struct process_state *parent, state_getter *state_at, size_t count)
{
	struct ancestor *ancestor = &ancestors[generations % MAX_ANCESTORS];

	__builtin_memset(ancestor, 0, sizeof(*ancestor));
	ancestor->process = parent;
	for (size_t i = 0; i < count; i++) {
		const struct thread_state *thread = state_at(i);

		for (size_t heap = 0;
		     thread != NULL && thread->process == parent && heap < HEAP_LIMIT; heap++)
			ancestor->freed_bytes[heap] += thread_heap(thread, heap)->bytes -
						       (uint64_t)thread_heap(thread, heap)->net;
	}
	STORE_RELEASE(generations, generations + 1);
}

void ancestors_update(const struct process_state *process, state_getter *state_at, size_t count)
{
	const struct process_state *before = EXCHANGE(current, process);

	if (EXCHANGE(current_session, session.number) != session.number)
		STORE_RELEASE(generations, 0);
	else if (before != process && before != NULL)
		add_ancestor(before, state_at, count);
}

const struct ancestor *ancestor_of(uint32_t owner)
{
	const size_t count = LOAD_ACQUIRE(generations);

	for (size_t back = 1; back <= MIN_OF(count, MAX_ANCESTORS); back++) {
		const struct ancestor *ancestor = &ancestors[(count - back) % MAX_ANCESTORS];

		if (owner >= ancestor->process->first_owner)
			return ancestor;
	}
	return NULL;
}
