/*
 * A timed function has a great many return addresses.
 * trapprof: --func=target --time --no-stacks
 */
#include "assembly.h"

FUNCTION(target, "add $1, %eax; nop; nop; ret");
FUNCTION(sites, "xor %eax, %eax; .rept 70000; call target; .endr; ret");

int main(void)
{
	CHECK(sites(0, 0) == 70000);
	expect_calls("target", 70000);
}
