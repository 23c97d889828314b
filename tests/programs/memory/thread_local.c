/* Loses ten blocks, and keeps one in a thread-local variable. */
#include <stdlib.h>

static _Thread_local void *volatile kept;
static void *volatile latest;

__attribute__((noinline)) static void keep(void)
{
	kept = malloc(7);
}

__attribute__((noinline)) static void lose(void)
{
	latest = malloc(100);
	latest = NULL;
}

int main(void)
{
	keep();
	for (int i = 0; i < 10; i++)
		lose();
	free(latest);
	return 0;
}
