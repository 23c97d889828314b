#include "os/arena.h"

#include "os/vm.h"

#include "base/hit_path.h"

#define ALIGNMENT ((size_t)16)
#define FIRST_BLOCK_BYTES ((size_t)32 << 10)
#define LARGEST_STEP_BYTES ((size_t)4 << 20)

struct arena_block {
	_Alignas(ALIGNMENT) struct arena_block *older;
	size_t size;
	size_t used;
	size_t step; /* its size, unless one large allocation needed more */
};

static bool add_block(struct arena *arena, size_t room)
{
	const size_t step = arena->newest == NULL
				    ? FIRST_BLOCK_BYTES
				    : 2 * MIN_OF(arena->newest->step, LARGEST_STEP_BYTES / 2);
	const size_t needed = room + sizeof(struct arena_block);
	const size_t size = needed <= step ? step : ROUND_UP(needed + step / 2, PAGE_BYTES);
	struct arena_block *block = vm_map_dense(size);

	if (block == NULL)
		return false;
	*block = (struct arena_block){
		.older = arena->newest, .size = size, .used = sizeof(*block), .step = step};
	arena->newest = block;
	return true;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		return NULL;
	size = ROUND_UP(size, ALIGNMENT);
	if ((arena->newest == NULL || arena->newest->size - arena->newest->used < size) &&
	    !add_block(arena, size))
		return NULL;
	arena->newest->used += size;
	return (char *)arena->newest + arena->newest->used - size;
}

char *arena_text(struct arena *arena, const char *text, size_t length)
{
	char *copy = arena_alloc(arena, length + 1);

	for (size_t i = 0; copy != NULL && i < length; i++)
		copy[i] = text[i];
	return copy;
}

void arena_deinit(struct arena *arena)
{
	while (arena->newest != NULL) {
		struct arena_block *block = arena->newest;

		arena->newest = block->older;
		vm_unmap(block, block->size);
	}
}
