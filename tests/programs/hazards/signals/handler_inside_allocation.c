/*
 * A handler on an alternate stack allocates while the same allocator is running: two allocations.
 * trapprof: --alloc=take
 */
#include "handlers.h"

static volatile int ticks;
static long taken;

OPAQUE void *take(size_t size, long *counter)
{
	return (void *)(16 * (__atomic_add_fetch(counter, 1, __ATOMIC_RELAXED) % 4096 + 4096));
}

OPAQUE void handler(int number)
{
	take(8, &taken);
	if (++ticks < 500)
		alarm_in(50);
}

int main(void)
{
	use_alternate_stack(65536);
	handle(SIGALRM, handler, SA_ONSTACK, only_signal(SIGALRM));
	alarm_in(50);
	while (ticks < 500)
		take(8, &taken);
	expect_stack("main;take", taken - ticks);
	expect_total("count", taken);
	expect_total("bytes", 8 * taken);
}
