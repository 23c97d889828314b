/* Linked with plugin.c. It has a `serve` of its own, and calls IFUNCs of libc. */
#include <string.h>
#include <sys/time.h>

#include "tally.h"

void run(int times);

TALLY(own_serves, "own serve")
TALLY(searches, "strpbrk")
TALLY(clocks, "gettimeofday")

static APART void serve(void)
{
	own_serves++;
}

int main(int argc, char **argv)
{
	char *(*volatile search)(const char *, const char *) = strpbrk;
	struct timeval now;

	run(20 * argc);
	REPEAT(9) serve();
	REPEAT(8) search(argv[0], "/."), searches++;
	REPEAT(7) gettimeofday(&now, NULL), clocks++;
	return 0;
}
