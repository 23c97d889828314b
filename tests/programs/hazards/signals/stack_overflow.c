/*
 * The program survives the overflow of its stack, wherever in a hit that happens.
 * may-lose: cut_stacks
 */
#include "handlers.h"
#include "target.h"

#include <setjmp.h>

static sigjmp_buf out;

static void handler(int number)
{
	siglongjmp(out, 1);
}

OPAQUE void descend(void)
{
	volatile char frame[1000];

	frame[0] = 0;
	caller(1);
	if (frame[0] == 0)
		descend();
	frame[1] = frame[0];
}

OPAQUE void *worker(void *unused)
{
	use_alternate_stack(65536);
	if (sigsetjmp(out, 1) == 0)
		descend();
	caller(TIMES);
	return NULL;
}

int main(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	handle(SIGSEGV, handler, SA_ONSTACK, only_signal(SIGSEGV));
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 65536);
	CHECK(pthread_create(&thread, &attributes, worker, NULL) == 0);
	join_thread(thread);
	expect("calls", "target", own_count, own_count + 1);
	expect_stack("worker;caller;target", TIMES);
}
