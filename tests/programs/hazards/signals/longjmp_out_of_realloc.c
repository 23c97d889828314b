/*
 * A handler leaves realloc by longjmp before that has changed anything. The block that it was given
 * is still live, and its free must count.
 * trapprof: --objects
 */
#include "hazard.h"

#include <malloc.h>
#include <setjmp.h>

#define BYTES (1 << 20)

static sigjmp_buf back;

static void leave(int signal)
{
	siglongjmp(back, signal);
}

OPAQUE void *allocate(void)
{
	return used(malloc(BYTES));
}

/* The block has a mapping of its own, so realloc faults as it reads the header. */
OPAQUE void abandon_realloc(void *block)
{
	void *page = (void *)((uintptr_t)block & ~(uintptr_t)4095);

	CHECK(mprotect(page, 4096, PROT_NONE) == 0);
	if (sigsetjmp(back, 1) == 0)
		CHECK(realloc(block, 2 * BYTES) == page);
	CHECK(mprotect(page, 4096, PROT_READ | PROT_WRITE) == 0);
}

int main(void)
{
	mallopt(M_MMAP_THRESHOLD, BYTES / 2);
	signal(SIGSEGV, leave);
	for (int i = 0; i < TIMES; i++) {
		void *block = allocate();

		abandon_realloc(block);
		if (i % 2 == 0)
			free(used(malloc(1)));
		free(block);
	}
	expect_total("count allocate", TIMES);
	expect_total("live allocate", 0);
}
