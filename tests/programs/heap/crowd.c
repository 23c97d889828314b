/*
 * Keeps COUNT blocks of SIZE bytes from an allocator that touches no memory, and prints how much
 * the process's resident memory grew: all of that is the profiler's.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile uintptr_t next_address = (uintptr_t)1 << 44;

__attribute__((noinline)) void *take(size_t size)
{
	next_address += size;
	return (void *)(next_address - size);
}

__attribute__((noinline)) void give(void *address)
{
	next_address += address == NULL;
}

static long resident_bytes(void)
{
	FILE *file = fopen("/proc/self/smaps_rollup", "r");
	char line[256];
	long kilobytes = 0;

	while (file != NULL && fgets(line, sizeof(line), file) != NULL)
		if (strncmp(line, "Rss:", 4) == 0)
			kilobytes = strtol(line + 4, NULL, 10);
	if (file != NULL)
		(void)fclose(file);
	return kilobytes * 1024;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	const size_t count = strtoul(argv[1], NULL, 10);
	const size_t size = strtoul(argv[2], NULL, 10);

	give(take(size));
	const long before = resident_bytes();

	for (size_t i = 0; i < count; i++)
		(void)take(size);
	printf("%ld\n", resident_bytes() - before);
	return 0;
}
