/*
 * A handler forks in the middle of a hit, and the child has hits of its own before it finishes that
 * one.
 * trapprof: --func=target --check-stacks
 * trapprof: --func=target --time
 * may-lose: untimed
 */
#define FORKS 40
#include "forking_handler.h"

#define DEPTH 5

OPAQUE void in_handler(void)
{
	caller(1);
}

int main(void)
{
	start_forking(in_handler);
	while (forks < FORKS) {
		call_from_many_stacks(DEPTH);
		if (is_child)
			in_child();
	}
	expect_stack("main;in_child;caller;target", FORKS * TIMES);
}
