/*
 * libunwind stores a handler's address where it found the return address. Other frames and
 * threads with that return address must not notice.
 * bits: 64
 * cflags: -pthread -Wl,--no-as-needed -l:libunwind.so.8
 * trapprof: --func=target --time
 * may-lose: untimed=4000
 */
#include "hazard.h"

#include <thread>

OPAQUE int target(int depth)
{
	if (depth == 0)
		throw depth;
	try {
		return target(depth - 1) + 1;
	} catch (int) {
		if (depth == 1)
			throw;
		return 0;
	}
}

static void recurse()
{
	for (int i = 0; i < 1000; i++)
		CHECK(target(5) == 3);
}

int main()
{
	std::thread other(recurse);

	recurse();
	other.join();
	expect_calls("target", 2 * 1000 * 6);
}
