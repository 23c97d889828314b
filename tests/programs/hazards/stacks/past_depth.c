/*
 * A stack deeper than --depth keeps its innermost frames, and is marked.
 * trapprof: --func=target --depth=32
 * may-lose: cut_stacks
 */
#include "target.h"

OPAQUE void descend(int depth)
{
	if (depth > 0)
		descend(depth - 1);
	else
		caller(1);
}

int main(void)
{
	for (int i = 0; i < TIMES; i++) {
		descend(40 + i * 20);
		descend(1);
	}
	expect_stack("[[]cut];descend;*;descend;caller;target", TIMES);
	expect_stack("main;descend;descend;caller;target", TIMES);
	expect("loss", "cut_stacks", TIMES, TIMES);
}
