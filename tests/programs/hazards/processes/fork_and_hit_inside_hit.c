/*
 * A handler forks in the middle of a hit, and the child has hits of its own before it finishes that
 * one.
 * trapprof: --func=target --check-stacks
 * trapprof: --func=target --time
 * may-lose: untimed
 */
#include "handlers.h"
#include "target.h"

#define FORKS 40
#define DEPTH 5

static volatile int forks;
static volatile bool is_child;

OPAQUE void in_handler(void)
{
	caller(1);
}

static void handler(int number)
{
	pid_t child = _Fork();

	if (child == 0) {
		is_child = true;
		in_handler();
		return;
	}
	await_success(child);
	if (++forks < FORKS)
		alarm_in(100);
}

OPAQUE void in_child(void)
{
	caller(TIMES);
	_exit(0);
}

int main(void)
{
	signal(SIGALRM, handler);
	alarm_in(100);
	while (forks < FORKS) {
		call_from_many_stacks(DEPTH);
		if (is_child)
			in_child();
	}
	expect_stack("main;in_child;caller;target", FORKS * TIMES);
}
