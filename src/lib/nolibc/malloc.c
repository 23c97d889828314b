/*
 * The malloc family as capstone sees it. These are hidden, so only this library binds to them, and
 * the program's heap is left alone. Blocks are few, so each is a mapping: that needs no lock.
 */
#include <stdlib.h>
#include <string.h>

#include "os/vm.h"

/* Before each block, and as wide as the alignment that malloc promises. */
union block_head {
	size_t mapped;
	max_align_t alignment;
};

/* capstone does not check for NULL. Its few blocks fit here when nothing can be mapped. */
static _Alignas(union block_head) char reserve[32 * PAGE_BYTES];

static void *take_from_reserve(size_t size)
{
	static size_t taken;

	if (size > sizeof(reserve) || LOAD_ACQUIRE(taken) > sizeof(reserve) - size)
		return NULL;
	const size_t offset = FETCH_ADD(taken, size);

	return offset <= sizeof(reserve) - size ? &reserve[offset] : NULL;
}

static void *allocate(size_t size)
{
	if (size > SIZE_MAX / 2)
		return NULL;
	const size_t mapped = ROUND_UP(sizeof(union block_head) + size, PAGE_BYTES);
	union block_head *head = vm_map(mapped);

	if (head == NULL)
		head = take_from_reserve(mapped);
	if (head == NULL)
		return NULL;
	head->mapped = mapped;
	return head + 1;
}

static union block_head *head_of(void *block)
{
	return (union block_head *)block - 1;
}

static void release(void *block)
{
	if (block != NULL && (uintptr_t)block - (uintptr_t)reserve >= sizeof(reserve))
		vm_unmap(head_of(block), head_of(block)->mapped);
}

/* The compiler knows these names as its own built-ins, and takes no attribute for them. */
__asm__(".hidden malloc, calloc, realloc, free");

void *malloc(size_t size)
{
	return allocate(size);
}

void *calloc(size_t count, size_t size)
{
	size_t bytes = 0;

	return __builtin_mul_overflow(count, size, &bytes) ? NULL : allocate(bytes);
}

void *realloc(void *block, size_t size)
{
	if (block == NULL)
		return allocate(size);
	const size_t room = head_of(block)->mapped - sizeof(union block_head);

	if (size <= room)
		return block;
	void *larger = allocate(size);

	if (larger != NULL) {
		memcpy(larger, block, room);
		release(block);
	}
	return larger;
}

void free(void *block)
{
	release(block);
}
