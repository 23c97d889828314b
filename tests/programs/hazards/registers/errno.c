/*
 * errno survives a hit, and a failed allocation still sets it.
 * trapprof: --func=target --objects
 * trapprof: --func=target --objects --time
 */
#include "target.h"

static void *check_errno(void *unused)
{
	volatile size_t too_much = SIZE_MAX - 4096;

	errno = EXDEV;
	call_from_many_stacks(10);
	free(used(malloc(10)));
	CHECK(*(volatile int *)&errno == EXDEV);
	CHECK(used(malloc(too_much)) == NULL && *(volatile int *)&errno == ENOMEM);
	return NULL;
}

int main(void)
{
	check_errno(NULL);
	join_thread(start_thread(check_errno, NULL));
	expect_own_count();
}
