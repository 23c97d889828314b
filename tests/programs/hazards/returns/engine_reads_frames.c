/*
 * An engine such as V8 finds the frames of its own code, which has no unwind rules, by their return
 * addresses. It also enters functions by a jump, with a value on top of the stack.
 * trapprof: --func=target* --time
 * may-lose: untimed=200 broken_stacks
 */
#include "assembly.h"

FUNCTION(target_runtime, "mov (" SP "), " AX "; nop; nop; ret");
FUNCTION_WITHOUT_RULES(engine_calls, "call target_runtime; ret");
FUNCTION_WITHOUT_RULES(target_handler, "pop " AX "; nop; nop; nop; nop; ret");
FUNCTION_WITHOUT_RULES(engine_jumps, "push " CX "; jmp target_handler");

int main(void)
{
	for (int i = 0; i < TIMES; i++)
		CHECK(engine_calls(0, 0) == (long)engine_calls + 5 && engine_jumps(i, 0) == i);
	expect_calls("target_*", 2 * TIMES);
}
