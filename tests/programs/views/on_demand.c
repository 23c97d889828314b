/* For each `s` on its input keeps 100 small blocks, and for each `l` one large one. Ends at `q`. */
#include <stdlib.h>
#include <unistd.h>

static void *volatile kept;

__attribute__((noinline)) static void keep_small(void)
{
	for (int i = 0; i < 100; i++)
		kept = malloc(16);
}

__attribute__((noinline)) static void keep_large(void)
{
	kept = malloc(1 << 20);
}

int main(void)
{
	char command;

	while (read(STDIN_FILENO, &command, 1) == 1 && command != 'q') {
		if (command == 's')
			keep_small();
		if (command == 'l')
			keep_large();
		if (write(STDOUT_FILENO, &command, 1) != 1)
			return 1;
	}
	return 0;
}
