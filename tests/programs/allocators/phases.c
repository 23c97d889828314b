/* Holds 1, 8 and then 2 MiB for a while each, then allocates each size from 0 to 4096 once. */
#include <string.h>
#include <unistd.h>

#include "allocators/books.h"

int main(void)
{
	static const size_t mebibytes[] = {1, 8, 2};

	for (size_t i = 0; i < 3; i++) {
		void *volatile block = malloc(mebibytes[i] << 20);

		memset(block, 1, mebibytes[i] << 20);
		usleep(200000);
		free(block);
	}
	for (size_t size = 0; size <= 4096; size++) {
		void *volatile block = malloc(size);

		free(block);
	}
	return 0;
}
