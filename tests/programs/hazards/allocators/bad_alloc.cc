/*
 * operator new fails, runs the program's handler and throws. Later allocations count once each.
 * trapprof: --objects
 */
#include "hazard.h"

#include <new>

static int handled;

OPAQUE void afterwards(int depth)
{
	if (depth > 0) {
		afterwards(depth - 1);
		return;
	}
	delete[] static_cast<char *>(used(new char[10]));
	free(used(malloc(20)));
}

int main()
{
	volatile size_t too_much = SIZE_MAX / 2;

	for (int i = 0; i < TIMES; i++) {
		std::set_new_handler([] {
			handled++;
			std::set_new_handler(nullptr);
		});
		try {
			used(operator new(too_much + 1));
			CHECK(false);
		} catch (const std::bad_alloc &) {
			afterwards(5);
		}
		CHECK(operator new(too_much + 1, std::nothrow) == nullptr);
	}
	CHECK(handled == TIMES);
	expect_total("count ^afterwards$", 2 * TIMES);
	expect_total("bytes ^afterwards$", 30 * TIMES);
	expect_total("live ^afterwards$", 0);
}
