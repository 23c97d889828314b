/* A pool whose slabs come from malloc, from mmap or from a static array, with planted leaks. */
#include <sys/mman.h>

#include "memory/planted.h"

#define PER_SLAB 100

struct object {
	struct object *next_free;
	void *pointer;
	char rest[48 - 2 * sizeof(void *)];
};

struct slab {
	struct slab *next;
	struct object *anchored; /* the program's only pointer to one object */
	struct object objects[PER_SLAB];
};

static const char *source;
static struct slab static_slabs[4];
static struct slab *slabs;
static size_t slab_count, used = PER_SLAB;
static struct object *free_list;
static struct object *volatile kept;

/* Code that reads as a pointer into a lost object of the source "fixed". Its page gets patched. */
__asm__(".pushsection .text; .balign 8; .quad 0x20010000 + 60 * 48 + 16; .popsection");

static struct slab *new_slab(void)
{
	if (strcmp(source, "fixed") == 0)
		return mmap((void *)(0x20000000 + 0x10000 * slab_count++), sizeof(struct slab),
			    PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	if (strcmp(source, "malloc") == 0)
		return malloc(sizeof(struct slab));
	if (strcmp(source, "static") == 0)
		return &static_slabs[slab_count++];
	return mmap(NULL, sizeof(struct slab), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		    -1, 0);
}

APART static void add_slab(void)
{
	struct slab *slab = new_slab();

	slab->next = slabs;
	slabs = slab;
	used = 0;
}

APART struct object *pool_alloc(size_t size)
{
	struct object *object = free_list;

	(void)size;
	if (object != NULL) {
		free_list = object->next_free;
		return object;
	}
	if (used == PER_SLAB)
		add_slab();
	return &slabs->objects[used++];
}

APART void pool_free(struct object *object)
{
	object->next_free = free_list;
	free_list = object;
}

#define MAKER(name)                                                                                \
	APART static struct object *name(void *pointer)                                            \
	{                                                                                          \
		struct object *object = pool_alloc(sizeof(*object));                               \
                                                                                                   \
		object->pointer = pointer;                                                         \
		return object;                                                                     \
	}

MAKER(lost_object)
MAKER(reachable_object)
MAKER(reachable_from_header)
MAKER(freed_object)

APART static void *payload(size_t size)
{
	void *block = malloc(size);

	USE(block);
	return block;
}

APART static void plant(void)
{
	struct object *holders[31];

	/* This slab is taken outside the pool's allocator, and the others inside it. */
	add_slab();
	kept = reachable_object(payload(1000));
	slabs->anchored = reachable_from_header(NULL);
	for (int i = 0; i < 150; i++)
		kept = reachable_object(kept);
	for (int i = 0; i < 31; i++)
		holders[i] = freed_object(lost_object(i == 0 ? payload(77) : NULL));
	for (int i = 0; i < 31; i++)
		pool_free(holders[i]);
}

int main(int argc, char **argv)
{
	source = argc > 1 ? argv[1] : "malloc";
	plant();
	wipe_stack();
	return 0;
}
