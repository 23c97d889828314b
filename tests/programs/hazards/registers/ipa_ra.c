/*
 * The caller knows which registers the function leaves alone, and keeps its values in them.
 * cflags: -fipa-ra -fno-pie -no-pie -msse2 -mfpmath=sse
 * trapprof: --func=target
 * trapprof: --func=target --time
 * trapprof: '--alloc=target size=16'
 */
#include "hazard.h"

static char arena[16 * TIMES];
static long count;

__attribute__((noinline, noclone)) static char *target(void)
{
	return &arena[16 * count++];
}

OPAQUE double mix(long a, long b, long c, long d, long e, double x, double y)
{
	for (int i = 0; i < TIMES; i++) {
		long offset = target() - arena;

		a += b ^ offset, b += c, c ^= d + i, d += e, e ^= a;
		a %= 1009, b %= 1013, d %= 1019;
		x = x / 2 + y, y = y / 3 + (double)offset;
	}
	return (double)(a + b + c + d + e) + x + y;
}

int main(void)
{
	printf("%a\n", mix(1, 2, 3, 4, 5, 6, 7));
	expect_stack("main;mix;target", count);
}
