/* An exec of its first argument fails. With a second argument it is then killed at once. */
#include <signal.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	execl(argv[1], argv[1], (char *)NULL);
	if (argc > 2)
		raise(SIGKILL);
	return 0;
}
