/*
 * The 32 AVX-512 registers and the mask registers survive.
 * needs: avx512f
 * bits: 64
 * trapprof: --func=target
 * trapprof: --func=target --time
 * trapprof: '--alloc=target size=1'
 */
#define MASKS ".irp n, 0,1,2,3,4,5,6,7;"
#define VECTORS                                                                                    \
	".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,"          \
	"27,28,29,30,31;"
#define LOAD                                                                                       \
	VECTORS "vmovups 64*\\n(%rcx), %zmm\\n; .endr;" MASKS                                      \
		"kmovw 2048+2*\\n(%rcx), %k\\n; .endr;"
#define STORE                                                                                      \
	VECTORS "vmovups %zmm\\n, 64*\\n(%rcx); .endr;" MASKS                                      \
		"kmovw %k\\n, 2048+2*\\n(%rcx); .endr;"
#include "registers.h"

int main(void)
{
	fill_with_pattern();
	compare_registers(32 * 64 + 8 * 2);
	expect_own_count();
}
