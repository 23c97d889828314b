/* Allocations with known callers. EXTRA makes a second build, whose addresses all differ. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef EXTRA
#define EXTRA 0
#endif
#define KEPT __attribute__((noinline, noclone))

static void *volatile sink;
static const char *volatile title = "order";

#if EXTRA
KEPT void decoy(void)
{
	for (int i = 0; i < EXTRA; i++)
		puts(title);
}
#endif

static inline __attribute__((always_inline)) void add_item(size_t size)
{
	sink = malloc(size); /* line: add_item */
	free(sink);
}

KEPT static void take_orders(void)
{
	for (int i = 0; i < 10 + EXTRA; i++)
		add_item(100); /* line: take_orders */
}

KEPT static void lose_title(void)
{
	sink = strdup(title);
}

KEPT void *checked_alloc(size_t size)
{
	void *block = malloc(size);

	if (block == NULL)
		abort();
	return block;
}

KEPT static void fill_cache(void)
{
	sink = checked_alloc(5000);
}

KEPT void allocate_nothing(void)
{
	sink = NULL;
}

/* Called both through a pointer and as an inlined copy. */
static inline __attribute__((always_inline)) void half_inlined(void)
{
	sink = (void *)title;
}

int main(void)
{
	void (*volatile indirect)(void) = half_inlined;

	take_orders();
	lose_title();
	fill_cache();
	allocate_nothing();
	half_inlined();
	indirect();
	return 0;
}
