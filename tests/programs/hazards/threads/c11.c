/* Threads start by thrd_create. */
#include "target.h"

#include <threads.h>

OPAQUE int worker(void *unused)
{
	caller(3000);
	return 0;
}

int main(void)
{
	thrd_t threads[3];

	for (size_t i = 0; i < COUNT_OF(threads); i++)
		CHECK(thrd_create(&threads[i], worker, NULL) == thrd_success);
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		thrd_join(threads[i], NULL);
	expect_stack("worker;caller;target", own_count);
}
