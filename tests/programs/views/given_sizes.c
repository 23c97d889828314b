/* Allocates the size of each argument, each from a stack of its own. */
#include <stdlib.h>

static void *volatile kept;

__attribute__((noinline, noclone)) static void allocate(char **sizes)
{
	if (*sizes == NULL)
		return;
	allocate(sizes + 1);
	kept = malloc(strtoul(*sizes, NULL, 10));
	free(kept);
}

int main(int argc, char **argv)
{
	(void)argc;
	allocate(argv + 1);
	return 0;
}
