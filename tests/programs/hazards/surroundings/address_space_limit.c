/*
 * Nothing more can be mapped. That gives counted drops at worst.
 * trapprof: --func=target --alloc=take
 * trapprof: --func=target --alloc=take --time
 * may-lose: untimed dropped broken_stacks
 */
#include "pool.h"
#include "target.h"

#include <sys/resource.h>

int main(void)
{
	CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){4096, 4096}) == 0);
	call_from_many_stacks(13);
	for (int i = 0; i < TIMES; i++)
		take(10);
	expect_own_count();
	expect_calls("take", TIMES);
}
