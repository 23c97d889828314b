/* Runs a command as on Linux before 5.6. */
#include "hazards/filters.h"

#include <sys/syscall.h>

int main(int argc, char **argv)
{
	fail_system_call(SYS_pidfd_getfd, ENOSYS);
	return argc < 2 || execv(argv[1], argv + 1) != 0;
}
