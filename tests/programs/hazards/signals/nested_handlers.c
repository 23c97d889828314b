/* Handlers interrupt each other, from the thread's stack onto a 16 KiB alternate one. */
#include "handlers.h"
#include "target.h"

OPAQUE void inner(int number)
{
	call_from_many_stacks(4);
}

OPAQUE void middle(int number)
{
	raise(SIGUSR2);
}

OPAQUE void outer(int number)
{
	raise(SIGUSR1);
}

int main(void)
{
	use_alternate_stack(16384);
	handle(SIGHUP, outer, 0, only_signal(SIGHUP));
	handle(SIGUSR1, middle, 0, only_signal(SIGHUP));
	handle(SIGUSR2, inner, SA_ONSTACK, every_signal());
	raise(SIGHUP);
	raise(SIGHUP);
	expect_stack("main;*;outer;*;middle;*;inner;*;caller;target", own_count);
}
