/* A library with a static function and an inlined one, which only its own file can name. */
#include <stdlib.h>

void *volatile keep;

static inline __attribute__((always_inline)) void fill_slot(void)
{
	keep = malloc(24);
}

static __attribute__((noinline)) void make_record(void)
{
	fill_slot();
	keep = NULL;
}

void plugin_run(void)
{
	for (volatile int i = 0; i < 100; i++)
		make_record();
}
