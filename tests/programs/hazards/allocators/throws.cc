/*
 * An exception leaves the user's allocator. Later calls, from deeper down, are not nested in it.
 * trapprof: --alloc=take --free=give
 */
#include "pool.h"

OPAQUE void deeper(int depth)
{
	if (depth > 0)
		deeper(depth - 1);
	else
		take(10);
}

int main()
{
	inside_take = [](size_t size) {
		if (size > 64)
			throw size;
	};
	for (int i = 0; i < TIMES; i++) {
		try {
			take(1000);
			CHECK(false);
		} catch (size_t) {
			deeper(5);
		}
	}
	expect_stack("main;deeper;*;take", TIMES);
	expect_total("bytes", 10 * TIMES);
}
