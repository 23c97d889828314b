/* Linked to the library, since the loader would not preload it into a setuid program. */
#include <stdio.h>
#include <sys/auxv.h>
#include <trapprof.h>

int main(void)
{
	const int running = trapprof_running();

	printf("%lu %d %d\n", getauxval(AT_SECURE), running, trapprof_start("by-api.tprof", NULL));
	return 0;
}
