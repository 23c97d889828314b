/*
 * The same, where the function is the executable's own malloc.
 * cflags: -fipa-ra -fno-pie -no-pie -fno-builtin -msse2 -mfpmath=sse
 * trapprof: --objects
 * refusable: leapfrog free
 */
#include "hazard.h"

static _Alignas(16) char arena[1 << 20];
static size_t taken;

__attribute__((noinline, noclone)) void *malloc(size_t size)
{
	taken += (size + 15) & ~15;
	return &arena[sizeof(arena) - taken];
}

__attribute__((noinline, noclone)) void free(void *block)
{
}

OPAQUE double mix(long a, long b, long c, long d, double x, double y)
{
	for (int i = 0; i < TIMES; i++) {
		long offset = (char *)malloc(24) - arena;

		a += b ^ offset, b += c, c ^= d + i, d += a;
		a %= 1009, b %= 1013, d %= 1019;
		x = x / 2 + y, y = y / 3 + (double)offset;
	}
	return (double)(a + b + c + d) + x + y;
}

int main(void)
{
	printf("%a\n", mix(1, 2, 3, 4, 6, 7));
	expect_stack("main;mix;malloc", TIMES);
	expect_total("bytes ^mix$", 24 * TIMES);
}
