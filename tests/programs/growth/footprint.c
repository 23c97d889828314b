/*
 * footprint COUNT SIZE: keeps COUNT touched blocks, or as many as malloc gives. Prints how many it
 * got, its address space and resident size in KiB, and its number of mappings.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
	const long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	const size_t size = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
	static char buffers[3][BUFSIZ];
	FILE *status = fopen("/proc/self/status", "r");
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4096];
	long got = 0;
	long mappings = 0;

	/* So that printing needs no memory. */
	(void)setvbuf(stdout, buffers[0], _IOFBF, BUFSIZ);
	(void)setvbuf(status, buffers[1], _IOFBF, BUFSIZ);
	(void)setvbuf(maps, buffers[2], _IOFBF, BUFSIZ);
	for (volatile char *block; got < count && (block = malloc(size)) != NULL; got++)
		block[0] = 1;
	printf("%ld", got);
	while (fgets(line, sizeof(line), status) != NULL)
		if (strncmp(line, "VmSize:", 7) == 0 || strncmp(line, "VmRSS:", 6) == 0)
			printf(" %ld", strtol(strchr(line, ':') + 1, NULL, 10));
	while (fgets(line, sizeof(line), maps) != NULL)
		mappings++;
	printf(" %ld\n", mappings);
	return 0;
}
