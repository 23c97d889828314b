/* Two callers with equal frames take turns, so that only one return address tells them apart. */
#include "target.h"

OPAQUE void shared(int depth)
{
	if (depth > 0)
		shared(depth - 1);
	else
		caller(1);
}

OPAQUE void first(void)
{
	shared(20);
}

OPAQUE void second(void)
{
	shared(20);
}

int main(void)
{
	for (int i = 0; i < TIMES; i++) {
		first();
		second();
		second();
	}
	expect_stack("main;first;shared;*;target", TIMES);
	expect_stack("main;second;shared;*;target", 2 * TIMES);
}
