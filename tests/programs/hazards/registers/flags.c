/*
 * The arithmetic flags and the direction flag survive.
 * trapprof: --func=target
 * trapprof: --func=target --time
 * trapprof: '--alloc=target size=1'
 */
#define LOAD "push (" CX ");" PUSHED "popf;" POPPED
#define STORE "pushf;" PUSHED "pop (" CX ");" POPPED "cld; andl $0xcd5, (" CX ");"
#include "registers.h"

int main(void)
{
	const uint32_t patterns[] = {0, 0x8d5, 0x841, 0x094, 0xcd5};

	for (size_t i = 0; i < COUNT_OF(patterns); i++) {
		memcpy(values.before, &patterns[i], sizeof(patterns[i]));
		compare_registers(sizeof(patterns[i]));
	}
	expect_own_count();
}
