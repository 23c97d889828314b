#include "patch/patch.h"

#define FIRST_CAPACITY 64

size_t patch_set_rank(const struct patch_set *set, uintptr_t address)
{
	size_t low = 0, high = set->count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (set->patches[middle]->window.span.start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool grow(struct patch_set *set, struct arena *arena)
{
	const size_t capacity = MAX_OF(FIRST_CAPACITY, 2 * set->capacity);
	struct patch **patches = arena_alloc(arena, capacity * sizeof(struct patch *));

	if (patches == NULL)
		return false;
	for (size_t i = 0; i < set->count; i++)
		patches[i] = set->patches[i];
	set->patches = patches;
	set->capacity = capacity;
	return true;
}

bool patch_set_add(struct patch_set *set, struct arena *arena, struct patch *patch)
{
	if (set->count == set->capacity && !grow(set, arena))
		return false;
	size_t at = set->count;

	if (at > 0 && set->patches[at - 1]->window.span.start > patch->window.span.start) {
		at = patch_set_rank(set, patch->window.span.start);
		__builtin_memmove(&set->patches[at + 1], &set->patches[at],
				  (set->count - at) * sizeof(struct patch *));
	}
	set->count++;
	set->patches[at] = patch;
	return true;
}

bool patch_set_check_jumps(const struct patch_set *set, struct code *code, struct arena *arena,
			   bool with_request)
{
	struct window **windows = arena_alloc(arena, set->count * sizeof(struct window *));
	size_t count = 0;

	if (windows == NULL)
		return false;
	for (size_t i = 0; i < set->count; i++)
		if (set->patches[i]->kind == PATCH_JUMP &&
		    (set->patches[i]->request != NULL) == with_request)
			windows[count++] = &set->patches[i]->window;
	windows_check_module(code, arena, windows, count);
	return true;
}
