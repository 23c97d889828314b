/*
 * Arguments on the stack, large structs and variadics arrive, and every kind of result returns.
 * trapprof: --func=target*
 * trapprof: --func=target* --time
 * trapprof: '--alloc=target* size=1'
 * cflags: -fno-pie -no-pie
 */
#include "hazard.h"

#include <complex.h>
#include <stdarg.h>

struct large {
	long cells[600];
};

OPAQUE long target_many(long a, long b, long c, long d, long e, long f, long g, long h, long i)
{
	return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i;
}

OPAQUE struct large target_large(struct large large)
{
	large.cells[599] += large.cells[0];
	return large;
}

OPAQUE double target_variadic(int count, ...)
{
	va_list list;
	double sum = 0;

	va_start(list, count);
	while (count-- > 0)
		sum += va_arg(list, double) * va_arg(list, int);
	va_end(list);
	return sum;
}

OPAQUE long double complex target_x87(long double real, long double imaginary)
{
	return CMPLXL(imaginary, real);
}

OPAQUE long long target_wide(long long value)
{
	return value * 0x100000001;
}

int main(void)
{
	static struct large large;

	for (int i = 1; i <= TIMES; i++) {
		large.cells[0] = large.cells[599] = i;
		CHECK(target_many(1, 1, 1, 1, 1, 1, 1, 1, i) == 36 + 9 * i);
		CHECK(target_large(large).cells[599] == 2 * i);
		CHECK(target_variadic(9, .5, 2, .5, 2, .5, 2, .5, 2, .5, 2, .5, 2, .5, 2, .5, 2, 2.,
				      i) == 8 + 2 * i);
		CHECK(target_x87(i, 0.25) == CMPLXL(0.25, i));
		CHECK(target_wide(i) == i * 0x100000001);
	}
	expect_calls("target_*", 5 * TIMES);
}
