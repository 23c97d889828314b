/*
 * The upper halves of the AVX registers survive.
 * needs: avx
 * trapprof: --func=target
 * trapprof: --func=target --time
 * trapprof: '--alloc=target size=1'
 */
#define EACH(move)                                                                                 \
	".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; .if \\n < 2 *" WORD ";" move               \
	"; .endif; .endr;"
#define LOAD EACH("vmovups 32*\\n(" CX "), %ymm\\n")
#define STORE EACH("vmovups %ymm\\n, 32*\\n(" CX ")") "vzeroupper;"
#include "registers.h"

int main(void)
{
	fill_with_pattern();
	compare_registers(32 * 2 * sizeof(long));
	expect_own_count();
}
