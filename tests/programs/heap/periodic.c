/* Allocates in a fixed cycle of four, which a sampler with a fixed stride would misjudge. */
#include <stdio.h>
#include <stdlib.h>

#define ROUNDS 200000

static void *volatile block;

#define SITE(name, size, is_kept)                                                                  \
	__attribute__((noinline)) void name(void)                                                  \
	{                                                                                          \
		block = malloc(size);                                                              \
		if (!(is_kept))                                                                    \
			free(block);                                                               \
		block = NULL;                                                                      \
	}
SITE(tiny, 8, 0)
SITE(kept, 56, 1)
SITE(medium, 448, 0)
SITE(large, 3584, 0)

int main(void)
{
	static char output[BUFSIZ];

	if (setvbuf(stdout, output, _IOFBF, sizeof(output)) != 0)
		return 2;
	for (int i = 0; i < ROUNDS; i++) {
		tiny();
		kept();
		medium();
		large();
	}
	printf("tiny %d 8\nkept %d 56\nmedium %d 448\nlarge %d 3584\n", ROUNDS, ROUNDS, ROUNDS,
	       ROUNDS);
	return 0;
}
