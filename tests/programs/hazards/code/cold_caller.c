/* The call comes from a .cold piece, whose unwind rules start in the middle of a frame. */
#include "target.h"

OPAQUE __attribute__((cold)) void rare(void)
{
	caller(1);
}

OPAQUE long split(long value)
{
	volatile long kept[9] = {value};

	caller(0);
	if (value % 2) {
		rare();
		kept[0]++;
	}
	return kept[0];
}

int main(void)
{
	for (int i = 0; i < 2 * TIMES; i++)
		CHECK(split(i) == i + i % 2);
	expect_own_count();
	expect_stack("main;split*;rare;caller;target", TIMES);
}
