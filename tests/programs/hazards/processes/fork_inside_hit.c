/*
 * A handler forks in the middle of a hit, and both processes finish that hit. It is one call, but
 * it may count in both.
 */
#include "handlers.h"
#include "target.h"

#define FORKS 30

static volatile int forks;
static volatile bool is_child;

static void handler(int number)
{
	pid_t child = _Fork();

	if (child == 0) {
		is_child = true;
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
		caller(1);
		if (is_child)
			in_child();
	}
	expect("stack", "main;caller;target", own_count - FORKS, own_count + FORKS);
	expect_stack("main;in_child;caller;target", FORKS * TIMES);
}
