/*
 * A full x87 stack survives, and so do the rounding modes of x87 and SSE.
 * trapprof: --func=target
 * trapprof: --func=target --time
 * trapprof: '--alloc=target size=1'
 */
#define LOAD                                                                                       \
	".irp n, 0,1,2,3,4,5,6,7; fildll 8*\\n(" CX "); .endr;"                                    \
	"ldmxcsr 64(" CX "); fldcw 68(" CX ");"
#define STORE                                                                                      \
	".irp n, 7,6,5,4,3,2,1,0; fistpll 8*\\n(" CX "); .endr;"                                   \
	"stmxcsr 64(" CX "); fnstcw 68(" CX ");"
#include "registers.h"

int main(void)
{
	const uint32_t sse_toward_zero = 0x7f80;
	const uint16_t x87_toward_zero = 0x0f7f;

	fill_with_pattern();
	memcpy(&values.before[64], &sse_toward_zero, 4);
	memcpy(&values.before[68], &x87_toward_zero, 2);
	compare_registers(70);
	expect_own_count();
}
