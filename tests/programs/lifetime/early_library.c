/* A library whose constructor allocates before the program's does. */
#include <stdio.h>
#include <stdlib.h>

void *volatile kept;

__attribute__((constructor)) static void allocate_early(void)
{
	kept = malloc(4321);
	puts("constructor ran");
}
