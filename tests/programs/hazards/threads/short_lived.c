/* Many short threads, one after another: as many as the argument says. Prints nothing bare. */
#include "target.h"

#include <sys/resource.h>

OPAQUE void *worker(void *unused)
{
	caller(1);
	free(used(malloc(10)));
	return NULL;
}

/* In KiB, as /proc gives it. */
static long status_figure(const char *name)
{
	char text[4096] = "";
	int fd = open("/proc/self/status", O_RDONLY);

	CHECK(read(fd, text, sizeof(text) - 1) > 0 && close(fd) == 0);
	return atol(strstr(text, name) + strlen(name));
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? atol(argv[1]) : 400;

	for (long i = 0; i < count; i += 4)
		run_threads(4, worker);
	expect_stack("worker;caller;target", own_count);
	if (argc > 1)
		printf("%ld\n", status_figure("VmHWM:"));
}
