/*
 * The name is an IFUNC: its implementation is counted, not its resolver.
 * trapprof: --func=chosen
 */
#include "target.h"

static void *resolve(void)
{
	return target;
}

long chosen(long *counter) __attribute__((ifunc("resolve")));

int main(void)
{
	for (int i = 0; i < TIMES; i++)
		chosen(&own_count);
	expect_calls("*", own_count);
}
