/*
 * Several names, and several patterns, find one function: each call counts once.
 * may-warn: functions with one address
 */
#include "target.h"

long target_alias(long *counter) __attribute__((alias("target")));
long target_weak(long *counter) __attribute__((weak, alias("target")));

int main(void)
{
	for (int i = 0; i < TIMES; i++) {
		target_alias(&own_count);
		target_weak(&own_count);
	}
	expect_calls("target*", own_count);
}
