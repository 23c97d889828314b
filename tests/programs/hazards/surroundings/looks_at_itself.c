/*
 * The program has one thread and no child, and its first open gives 3.
 * trapprof: --func=target --objects
 */
#include "target.h"

int main(void)
{
	struct stat tasks;

	CHECK(errno == 0);
	caller(TIMES);
	CHECK(open("/dev/null", O_RDONLY) == 3);
	for (int fd = 4; fd < 1024; fd++)
		CHECK(fcntl(fd, F_GETFD) == -1);
	CHECK(stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3);
	CHECK(wait(NULL) == -1 && errno == ECHILD);
	CHECK(getenv("PATH") != NULL);
	expect_own_count();
}
