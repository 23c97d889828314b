#include "script/script_state.h"

#include "os/vm.h"

#include "base/hit_path.h"

#define FIRST_CACHE_ENTRIES 128U
#define MAX_CACHE_ENTRIES 32768U
#define FIRST_PENDING 64U
#define MAX_PENDING 16384U
/* A stack is read with one frame to skip, and one that shows it to be too deep. */
#define SPARE_FRAMES 2

uint32_t script_session;

static size_t frames_bytes(uint32_t depth)
{
	return (depth + SPARE_FRAMES) * (sizeof(struct script_frame) + sizeof(struct script_step) +
					 sizeof(uintptr_t) + sizeof(int));
}

static bool fit_depth(struct script_state *state, uint32_t depth)
{
	if (depth <= state->depth)
		return true;
	struct script_frame *old = state->remembered;
	const size_t old_bytes = frames_bytes(state->depth);
	struct script_frame *memory = vm_map_staggered(frames_bytes(depth));

	if (memory == NULL)
		return false;
	state->remembered = memory;
	state->steps = (struct script_step *)(memory + depth + SPARE_FRAMES);
	state->frames = (uintptr_t *)(state->steps + depth + SPARE_FRAMES);
	state->lines = (int *)(state->frames + depth + SPARE_FRAMES);
	SIGNAL_FENCE();
	state->depth = depth;
	vm_unmap(old, old_bytes);
	return true;
}

/* The new cache starts empty. */
static bool resize_cache(struct script_state *state, uint32_t entries)
{
	struct script_cache_entry *old = state->cache;
	const size_t old_bytes = (state->cache_mask + 1) * sizeof(*old);
	struct script_cache_entry *cache = vm_map(entries * sizeof(*cache));

	state->evictions = 0;
	if (cache == NULL)
		return false;
	state->cache = cache;
	SIGNAL_FENCE();
	state->cache_mask = entries - 1;
	vm_unmap(old, old_bytes);
	return true;
}

/* For a new session, process or thread. */
static bool reset(struct script_state *state, const struct thread_state *thread)
{
	if (!fit_depth(state, thread->walker.depth) ||
	    (state->cache == NULL && !resize_cache(state, FIRST_CACHE_ENTRIES)))
		return false;
	state->pending_count = 0;
	edge_table_clear(&state->mixing.paths);
	edge_table_clear(&state->mixing.nodes);
	state->mixing.path_count = 0;
	__builtin_memset(state->mixing.recent, 0, sizeof(state->mixing.recent));
	pages_forget(&state->mixing.lasting_pages);
	return true;
}

COLD struct script_state *script_state_renew(struct thread_state *thread)
{
	const struct script_language *language = LOAD_ACQUIRE(script_language);

	if (language != NULL && thread->script == NULL)
		thread->script = vm_map_staggered(sizeof(*thread->script));

	struct script_state *state = thread->script;

	if (state == NULL || language == NULL ||
	    ((state->session != script_session || state->reuse_count != thread->reuse_count) &&
	     !reset(state, thread)))
		return NULL;
	state->generation++;
	state->remembered_count = 0;
	state->mixing.whole_steps = 0;
	SIGNAL_FENCE();
	state->session = script_session;
	state->reuse_count = thread->reuse_count;
	state->language_generation = LOAD_ACQUIRE(*language->generation);
	return state;
}

struct script_cache_entry *script_cache_add(struct script_state *state, enum script_id_kind kind,
					    struct script_id id)
{
	const uint32_t entries = state->cache_mask + 1;

	if (state->evictions > entries / 2 && entries < MAX_CACHE_ENTRIES)
		(void)resize_cache(state, entries * 4);

	struct script_cache_entry *pair = script_cache_pair(state, kind, id);

	state->evictions += pair[1].generation == state->generation;
	pair[1] = pair[0];
	pair[0] = (struct script_cache_entry){id, state->generation, kind, 0};
	return &pair[0];
}

bool script_grow_pending(struct script_state *state)
{
	struct script_call *old = state->pending;
	const size_t old_bytes = state->pending_capacity * sizeof(*old);
	const size_t capacity = MAX_OF(4 * state->pending_capacity, FIRST_PENDING);
	struct script_call *pending =
		capacity <= MAX_PENDING ? vm_map(capacity * sizeof(*old)) : NULL;

	if (pending == NULL)
		return false;
	for (size_t i = 0; i < state->pending_count; i++)
		pending[i] = old[i];
	SIGNAL_FENCE();
	state->pending = pending;
	SIGNAL_FENCE();
	state->pending_capacity = capacity;
	vm_unmap(old, old_bytes);
	return true;
}

void script_recount_pending(struct thread_state *thread)
{
	struct script_state *state = thread->script;

	if (state->session != script_session || state->reuse_count != thread->reuse_count)
		return;
	/* The hit that was left may also have been writing a cache entry, or the last stack. */
	state->generation++;
	state->remembered_count = 0;
	state->mixing.whole_steps = 0;
	for (size_t i = 0; i < state->pending_count; i++)
		thread->actions[state->pending[i].action->index].running++;
}
