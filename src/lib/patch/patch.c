#include "patch/patch.h"

#define FIRST_CAPACITY 64

size_t patch_list_rank(const struct patch_list *list, uintptr_t address)
{
	size_t low = 0, high = list->count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (list->patches[middle]->displaced.span.start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool grow(struct patch_list *list, struct arena *arena)
{
	const size_t capacity = MAX_OF(FIRST_CAPACITY, 2 * list->capacity);
	struct patch **patches = arena_alloc(arena, capacity * sizeof(struct patch *));

	if (patches == NULL)
		return false;
	for (size_t i = 0; i < list->count; i++)
		patches[i] = list->patches[i];
	list->patches = patches;
	list->capacity = capacity;
	return true;
}

bool patch_list_add(struct patch_list *list, struct arena *arena, struct patch *patch)
{
	if (list->count == list->capacity && !grow(list, arena))
		return false;
	size_t at = list->count;

	if (at > 0 && list->patches[at - 1]->displaced.span.start > patch->displaced.span.start) {
		at = patch_list_rank(list, patch->displaced.span.start);
		__builtin_memmove(&list->patches[at + 1], &list->patches[at],
				  (list->count - at) * sizeof(struct patch *));
	}
	list->count++;
	list->patches[at] = patch;
	return true;
}

bool patch_list_check_jumps(const struct patch_list *list, struct code *code, struct arena *arena,
			    bool with_request)
{
	struct displaced **ranges = arena_alloc(arena, list->count * sizeof(struct displaced *));
	size_t count = 0;

	if (ranges == NULL)
		return false;
	for (size_t i = 0; i < list->count; i++)
		if (list->patches[i]->kind == PATCH_JUMP &&
		    (list->patches[i]->request != NULL) == with_request)
			ranges[count++] = &list->patches[i]->displaced;
	displaced_check_module(code, arena, ranges, count);
	return true;
}

void patch_drop(struct patch *patch, enum refusal why)
{
	patch->kind = PATCH_NONE;
	patch->displaced.refusal = why;
	if (patch->request != NULL) {
		patch->request->engine = PATCH_ENGINE_NONE;
		patch->request->refusal = why;
	} else if (patch->serves != NULL) {
		patch->serves->request->counts_loops = true;
	}
}
