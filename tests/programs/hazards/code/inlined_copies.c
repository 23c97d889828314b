/*
 * Inlined copies cannot be counted, and the report must say that there are some.
 * trapprof: --func=target
 * warning: inlined
 */
#include "hazard.h"

static inline __attribute__((always_inline)) void target(volatile long *counter)
{
	*counter += 3;
}

int main(void)
{
	void (*volatile out_of_line)(volatile long *) = target;
	volatile long sum = 0;

	for (int i = 0; i < TIMES; i++) {
		target(&sum);
		out_of_line(&sum);
	}
	CHECK(sum == 6 * TIMES);
	expect_calls("target", TIMES);
}
