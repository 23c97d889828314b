/* Calls come before main and after it. */
#include "target.h"

OPAQUE __attribute__((constructor)) void before(void)
{
	caller(TIMES);
}

OPAQUE __attribute__((destructor)) void after(void)
{
	caller(TIMES);
	expect_own_count();
}

OPAQUE void on_the_way_out(void)
{
	caller(TIMES);
}

int main(void)
{
	atexit(on_the_way_out);
	expect_stack("before;caller;target", TIMES);
	expect_stack("on_the_way_out;caller;target", TIMES);
	expect_stack("after;caller;target", TIMES);
}
