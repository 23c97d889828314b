/*
 * Checks the library's searches that read whole words against plain loops, at every alignment and
 * up to the end of a mapping.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../../../src/lib/nolibc/string.c" /* NOLINT(bugprone-suspicious-include) */

#define PAGE 4096
#define ROUNDS 200000

static size_t plain_span(const char *text, size_t size, char first, char second)
{
	size_t i = 0;

	while (i < size && text[i] != first && text[i] != second)
		i++;
	return i;
}

int main(void)
{
	static const char alphabet[] = "..@@/A\x01\x80\xff";
	char *page = mmap(NULL, 2 * (size_t)PAGE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	unsigned seed = 1;
	long wrong = 0;

	if (page == MAP_FAILED || munmap(page + PAGE, PAGE) != 0)
		return 1;
	for (int round = 0; round < ROUNDS; round++) {
		const size_t length = (size_t)rand_r(&seed) % 24;
		char *text = page + PAGE - 1 - length - (size_t)(round % 2 * rand_r(&seed)) % 9;

		for (char *at = text - 8; at < page + PAGE; at++)
			*at = alphabet[(size_t)rand_r(&seed) % (round % 3 == 0 ? 9 : 5) +
				       (round % 3 == 0 ? 0 : 4)];
		text[-1 - round % 4] = text[length] = '\0';

		const size_t dot = plain_span(text, length, '.', '.');

		wrong += strlen(text) != length;
		wrong += memchr(text, '.', length) != (dot < length ? text + dot : NULL);
		wrong += strchr(text, '.') != (dot < length ? text + dot : NULL);
		wrong += strcspn(text, ".@") != plain_span(text, length, '.', '@');
	}
	printf("%ld wrong\n", wrong);
	return 0;
}
