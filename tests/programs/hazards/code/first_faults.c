/* The first instruction faults, and runs again once the handler has mended the page: one call. */
#include "assembly.h"

FUNCTION(target, "{disp32} mov 0(" CX "), %eax; ret");

static int *page;

static void mend(int number)
{
	CHECK(mprotect(page, 4096, PROT_READ) == 0);
}

int main(void)
{
	page = map_memory(4096, PROT_READ | PROT_WRITE);
	*page = 42;
	signal(SIGSEGV, mend);
	for (int i = 0; i < TIMES; i++) {
		CHECK(mprotect(page, 4096, PROT_NONE) == 0);
		CHECK(target((long)page, 0) == 42);
	}
	expect_from_main(target, TIMES);
}
