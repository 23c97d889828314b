/*
 * A handler forks in the middle of a hit, and both processes finish that hit. It is one call, but
 * it may count in both.
 * may-lose: untimed=60
 */
#define FORKS 30
#include "forking_handler.h"

int main(void)
{
	start_forking(NULL);
	while (forks < FORKS) {
		caller(1);
		if (is_child)
			in_child();
	}
	expect("stack", "main;caller;target", own_count - FORKS, own_count + FORKS);
	expect_stack("main;in_child;caller;target", FORKS * TIMES);
}
