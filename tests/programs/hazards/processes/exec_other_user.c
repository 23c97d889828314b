/*
 * Another user's program cannot open the profile, and is named.
 * needs: root
 * trapprof: --func=target
 * warning: true
 */
#include "target.h"

int main(void)
{
	caller(TIMES);
	expect_own_count();
	/* The loader complains if that user cannot read the library. */
	CHECK(dup2(open("/dev/null", O_WRONLY), STDERR_FILENO) == STDERR_FILENO);
	CHECK(setgid(65534) == 0 && setuid(65534) == 0);
	CHECK(execl("/bin/true", "true", NULL) == 0);
}
