/*
 * The first instruction has a RIP-relative operand, also before an immediate.
 * bits: 64
 */
#include "assembly.h"

int cell;

FUNCTION(target_load, "mov cell(%rip), %eax; ret");
FUNCTION(target_address, "lea cell(%rip), %rax; ret");
FUNCTION(target_imm8, "addl $1, cell(%rip); ret");
FUNCTION(target_imm32, "addl $1000, cell(%rip); ret");
FUNCTION(target_prefixed, "lock addw $300, cell(%rip); ret");
FUNCTION(target_vector, "movd cell(%rip), %xmm0; movd %xmm0, %eax; ret");
FUNCTION(target_second, "xor %eax, %eax; add cell(%rip), %eax; ret");

int main(void)
{
	for (int i = 0; i < TIMES; i++) {
		cell = i;
		target_imm8(0, 0);
		target_imm32(0, 0);
		target_prefixed(0, 0);
		CHECK(target_load(0, 0) == i + 1301);
		CHECK(target_vector(0, 0) == i + 1301);
		CHECK(target_second(0, 0) == i + 1301);
		CHECK(target_address(0, 0) == (long)&cell);
	}
	expect_calls("target_*", 7 * TIMES);
	expect_stack("main;target_*", 7 * TIMES);
}
