/*
 * The same for an allocator, whose live blocks must still add up afterwards.
 * trapprof: --alloc=take --free=give
 * may-lose: dropped
 */
/* A jump may leak a block, whose address must then not come round again. */
#define POOL_BLOCKS (1 << 24)

#include "handlers.h"
#include "pool.h"

#include <setjmp.h>

static sigjmp_buf out;
static volatile int jumps;

static void handler(int number)
{
	siglongjmp(out, 1);
}

OPAQUE void afterwards(void)
{
	for (int i = 0; i < TIMES; i++) {
		give(take(10));
		take(20);
	}
}

int main(void)
{
	signal(SIGALRM, handler);
	sigsetjmp(out, 1);
	if (jumps++ < 500) {
		alarm_in(20 + jumps % 40);
		for (;;)
			give(take(8));
	}
	afterwards();
	expect_stack("main;afterwards;take", 2 * TIMES);
	expect_total("live ^afterwards$", 20 * TIMES);
}
