/* Calls `counted` three times inside `window`, one of them in a forked child, and twice outside. */
#include <sys/wait.h>
#include <unistd.h>

static volatile int calls;

__attribute__((noinline)) void counted(void)
{
	calls++;
}

__attribute__((noinline)) pid_t window(void)
{
	counted();

	const pid_t child = fork();

	counted();
	return child;
}

int main(void)
{
	const pid_t child = window();

	counted();
	return child > 0 && wait(NULL) != child;
}
