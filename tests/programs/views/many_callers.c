/* One function with a hundred callers, each of which main calls. */
#include <stdlib.h>

#define FUNCTION __attribute__((noinline, noclone, no_icf)) static
#define TEN(each, n)                                                                               \
	each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)    \
		each(n##8) each(n##9)
#define HUNDRED(each)                                                                              \
	TEN(each, 0)                                                                               \
	TEN(each, 1)                                                                               \
	TEN(each, 2)                                                                               \
	TEN(each, 3) TEN(each, 4) TEN(each, 5) TEN(each, 6) TEN(each, 7) TEN(each, 8) TEN(each, 9)
#define DEFINE(n)                                                                                  \
	FUNCTION void caller_##n(void)                                                             \
	{                                                                                          \
		shared();                                                                          \
	}
#define CALL(n) caller_##n();

static void *volatile kept;

FUNCTION void shared(void)
{
	kept = malloc(8);
	free(kept);
}

HUNDRED(DEFINE)

int main(void)
{
	HUNDRED(CALL)
	return 0;
}
