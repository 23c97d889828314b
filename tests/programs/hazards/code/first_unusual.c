/* First instructions that read the flags, repeat, or move the stack pointer. */
#include "assembly.h"

FUNCTION(target_pushf, "pushf;" PUSHED "pop " AX ";" POPPED "and $0x501, " AX "; ret");
FUNCTION(with_carry, "stc; call target_pushf; ret");
FUNCTION(target_rep, "rep lodsb; mov %ecx, %edx; nop; ret");
FUNCTION(target_sp, "push " SP ";" PUSHED "pop " AX ";" POPPED "sub " SP ", " AX "; ret");

OPAQUE char last_letter(const char *text, long length)
{
	char letter;

	__asm__ volatile("lea -128(%" SP "), %" SP "; .cfi_adjust_cfa_offset 128; call target_rep;"
			 "lea 128(%" SP "), %" SP "; .cfi_adjust_cfa_offset -128"
			 : "=a"(letter), "+S"(text), "+c"(length)
			 :
			 : "edx", "memory");
	return letter;
}

int main(void)
{
	for (int i = 0; i < TIMES; i++) {
		CHECK(with_carry(0, 0) == 1);
		CHECK(last_letter("abcde", i % 5 + 1) == 'a' + i % 5);
		CHECK(target_sp(0, 0) == 0);
	}
	expect_stack("main;with_carry;target_pushf", TIMES);
	expect_stack("main;last_letter;target_rep", TIMES);
	expect_from_main(target_sp, TIMES);
}
