/* The process replaces itself, in several ways and from a second thread, after a failed try. */
#include "target.h"

static char *self;

static void *exec_from_thread(void *unused)
{
	execl(self, self, "1", "2", "3", NULL);
	return NULL;
}

int main(int argc, char **argv)
{
	self = argv[0];
	caller(TIMES);
	CHECK(execl("/no/such/file", "none", NULL) == -1 && errno == ENOENT);
	caller(TIMES);
	expect_stack("main;caller;target", own_count);
	if (argc == 1)
		execlp(self, self, "1", NULL);
	if (argc == 2)
		fexecve(open(self, O_RDONLY), (char *[]){self, "1", "2", NULL}, environ);
	if (argc == 3)
		run_threads(1, exec_from_thread);
	CHECK(argc == 4);
}
