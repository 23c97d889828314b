/* Grows in stages, with a snapshot after each, and then waits. Prints what each call returned. */
#include "memory/planted.h"
#include "trapprof.h"

static void *volatile kept[4000];
static int count;

APART static void configure(int blocks)
{
	while (blocks-- > 0)
		kept[count++] = malloc(1000);
}

APART static void remember(int blocks)
{
	while (blocks-- > 0)
		kept[count++] = malloc(100);
}

APART static void forget(int blocks)
{
	while (blocks-- > 0)
		USE(malloc(10));
}

/* Each of these has a stack of its own. */
APART static void branch(int depth)
{
	if (depth == 0) {
		kept[count++] = malloc(50);
		return;
	}
	branch(depth - 1);
	USE(&depth);
	branch(depth - 1);
	USE(&depth);
}

int main(int argc, char **argv)
{
	(void)argv;
	configure(1000);
	if (argc > 1)
		branch(11);
	wipe_stack();
	fprintf(stderr, "%d", trapprof_snapshot("warm"));
	remember(300);
	forget(7);
	free(kept[0]);
	wipe_stack();
	fprintf(stderr, " %d", trapprof_snapshot("loaded"));
	remember(200);
	fprintf(stderr, " %d\n",
		trapprof_snapshot(
			"a label that is much too long for the room that a request has for it"));
	await_test();
	return 0;
}
