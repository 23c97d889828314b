/*
 * The function exists only as the compiler's .constprop and .isra clones.
 * cflags: -O3
 * trapprof: --func=target_scale --func=target_field
 * refusable: leapfrog target*
 * refusable: jump target_field*
 */
#include "hazard.h"

struct pair {
	long first, second;
};

static volatile long count;

__attribute__((noinline)) static long target_scale(long value, int steps)
{
	count++;
	for (int i = 0; i < steps; i++)
		value = value * 3 % 1001;
	return value;
}

__attribute__((noinline)) static long target_field(const struct pair *pair)
{
	count++;
	return pair->second;
}

int main(void)
{
	long sum = 0;

	for (int i = 0; i < TIMES; i++) {
		struct pair pair = {i, sum};

		sum += target_scale(i, 2) + target_scale(i, 5) + target_field(&pair) % 7;
	}
	printf("%ld\n", sum);
	expect_calls("target_*", count);
}
