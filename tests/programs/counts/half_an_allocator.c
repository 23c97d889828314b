/* A release of an allocator in which a shipped set finds too little. */
#include <stddef.h>

#define API __attribute__((noipa))

static char slab[64];
static void *volatile last;

#if defined(FREES)
API void mi_free(void *block)
{
	last = block;
}
#elif defined(ALLOCATES)
API void *mi_malloc(size_t size)
{
	return last = slab + size;
}
#else
API void *zmalloc(size_t size)
{
	return last = slab + size;
}

API void zfree(void *block)
{
	last = block;
}
#endif

int main(void)
{
#if defined(FREES)
	mi_free(slab + 1);
#elif defined(ALLOCATES)
	mi_malloc(1);
#endif
	return last == slab;
}
