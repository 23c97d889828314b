/* Makes realloc move many blocks, and frees each at its new address. No old address is reused. */
#include <stdlib.h>

#define BLOCKS 2000

int main(void)
{
	static void *volatile blocks[BLOCKS];

	for (size_t i = 0; i < BLOCKS; i++)
		blocks[i] = malloc(100);
	/* Every second one, so that each has neighbours and cannot grow where it is. */
	for (size_t i = 0; i < BLOCKS; i += 2)
		blocks[i] = realloc(blocks[i], 1000);
	for (size_t i = 0; i < BLOCKS; i++)
		free(blocks[i]);
	return 0;
}
