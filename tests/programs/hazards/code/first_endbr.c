/*
 * The function starts with endbr, which must stay first.
 * cflags: -fcf-protection=full
 */
#include "target.h"

int main(void)
{
	caller(TIMES);
	CHECK(memcmp(used(target), "\xf3\x0f\x1e", 3) == 0);
	expect_own_count();
	expect_stack("main;caller;target", TIMES);
}
