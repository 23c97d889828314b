/*
 * A program that cannot join the run, because its environment was cleared, is named.
 * trapprof: --func=target
 * warning: true
 */
#include "target.h"

int main(void)
{
	caller(TIMES);
	expect_own_count();
	CHECK(execle("/bin/true", "true", NULL, (char *[]){NULL}) == 0);
}
