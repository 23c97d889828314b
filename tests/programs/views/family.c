/* Allocates in a function called `work`, then runs its argument, a copy of itself, in a child. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile kept;

__attribute__((noinline, noclone)) static void work(int blocks)
{
	for (int i = 0; i < blocks; i++)
		kept = malloc(1000);
}

int main(int argc, char **argv)
{
	int status = 0;

	work(argc > 1 ? 70 : 30);
	if (argc > 1 && fork() == 0)
		_exit(execl(argv[1], argv[1], NULL));
	wait(&status);
	return status;
}
