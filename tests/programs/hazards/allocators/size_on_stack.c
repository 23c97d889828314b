/*
 * The size comes after a large struct, or past the arguments that registers hold.
 * trapprof: '--alloc=take size=arg8'
 */
#include "hazard.h"

struct large {
	char bytes[3000];
};

OPAQUE void *take(long a, long b, long c, long d, long e, long f, long g, size_t size,
		  struct large large)
{
	CHECK(a + b + c + d + e + f + g == 28 && large.bytes[2999] == 9);
	return (void *)(4096 * size);
}

int main(void)
{
	static struct large large = {.bytes[2999] = 9};

	for (int i = 1; i <= TIMES; i++)
		CHECK(take(1, 2, 3, 4, 5, 6, 7, i, large) == (void *)(4096l * i));
	expect_total("bytes", TIMES * (TIMES + 1) / 2);
}
