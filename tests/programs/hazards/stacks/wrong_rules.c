/*
 * Unwind rules that are wrong lead off the stack, or round in a circle.
 * may-lose: broken_stacks
 */
#include "assembly.h"

FUNCTION(target, NOP5 "ret");
FUNCTION(too_far, ".cfi_def_cfa_offset 0x7000000; call target; ret");
FUNCTION(in_place, ".cfi_def_cfa_offset 0; call target; ret");
FUNCTION(by_junk, "push " BP "; mov " CX ", " BP "; .cfi_def_cfa " BP ", 16; call target;"
		  "pop " BP "; ret");

static void *worker(void *unreadable)
{
	for (int i = 0; i < TIMES; i++) {
		too_far(0, 0);
		in_place(0, 0);
		by_junk((long)unreadable, 0);
	}
	return NULL;
}

int main(void)
{
	void *unreadable = map_memory(4096, PROT_NONE);

	worker(unreadable);
	join_thread(start_thread(worker, unreadable));
	expect_calls("target", 6 * TIMES);
	expect_stack("[[]unknown callers];*by_junk;target", 2 * TIMES);
}
