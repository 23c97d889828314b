/*
 * Every integer register survives, also on an unaligned stack and on the rare path.
 * trapprof: --func=target
 * trapprof: --func=target --time
 * trapprof: --func=target --within=around_target
 * trapprof: '--alloc=target size=1'
 */
#ifdef __x86_64__
#define NAMES "rax, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15"
#define COUNT 14
#else
#define NAMES "eax, edx, ebx, ebp, esi, edi"
#define COUNT 6
#endif

#define EACH(move) ".set at, 0; .irp r, " NAMES ";" move "; .set at, at + " WORD "; .endr;"
#define LOAD EACH("mov at(" CX "), %\\r")
#define STORE EACH("mov %\\r, at(" CX ")")
#include "registers.h"

int main(void)
{
	fill_with_pattern();
	compare_registers(COUNT * sizeof(long));
	expect_own_count();
}
