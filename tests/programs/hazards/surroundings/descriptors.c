/*
 * The program closes every descriptor and reuses the numbers. Nothing of ours reaches its file.
 * trapprof: --func=target
 */
#include "target.h"

int main(void)
{
	struct stat status;

	caller(TIMES);
	closefrom(3);
	CHECK(memfd_create("own", 0) == 3);
	for (int fd = 4; fd < 256; fd++)
		CHECK(dup2(3, fd) == fd);
	call_from_many_stacks(14);
	for (int fd = 3; fd < 256; fd++)
		CHECK(fstat(fd, &status) == 0 && status.st_size == 0);
	CHECK(dup(3) == 256);
	expect_own_count();
}
