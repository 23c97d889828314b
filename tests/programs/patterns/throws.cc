/* Throws through a few frames. */
#include <stdexcept>

#include "tally.h"

TALLY(caught, "caught")

APART int descend(int depth)
{
	if (depth == 0)
		throw std::runtime_error("the bottom");
	const volatile int result = descend(depth - 1);

	return result;
}

int main()
{
	REPEAT(10)
	{
		try {
			descend(4);
		} catch (const std::exception &) {
			caught = caught + 1;
		}
	}
}
