/*
 * Exceptions pass through probed functions, and every destructor on the way runs.
 * trapprof: --func=target* --time
 * trapprof: --func=target* --within=target_outer
 * trapprof: --calls --time
 * refusable: leapfrog [!t]*
 * refusable: jump [!t]*
 * may-lose: untimed
 */
#include "hazard.h"

#include <stdexcept>

static int destroyed;

struct Guard {
	~Guard()
	{
		destroyed++;
	}
};

OPAQUE void target_thrower(int value)
{
	Guard guard;

	if (value % 2)
		throw std::runtime_error("odd");
}

OPAQUE void target_outer(int value)
{
	Guard guard;

	try {
		target_thrower(value);
	} catch (const std::exception &) {
		if (value % 4 == 1)
			throw;
	}
}

int main()
{
	int caught = 0;

	for (int i = 0; i < TIMES; i++) {
		try {
			target_outer(i);
		} catch (const std::runtime_error &) {
			caught++;
		}
	}
	CHECK(caught == TIMES / 4 && destroyed == 2 * TIMES);
	expect_stack("main;target_outer;target_thrower", TIMES);
}
