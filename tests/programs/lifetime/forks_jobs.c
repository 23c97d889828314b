/* Forks a job with many stacks for each of 40 requests, four at a time, and prints its calls. */
#include "hazards/target.h"

#define JOBS 40
#define DEPTH 9

int main(void)
{
	int status;

	for (int job = 0; job < JOBS; job++) {
		if (fork() == 0) {
			call_from_many_stacks(DEPTH);
			exit(0);
		}
		CHECK(job < 3 || (wait(&status) > 0 && status == 0));
	}
	while (wait(&status) > 0)
		CHECK(status == 0);
	printf("%d\n", JOBS << DEPTH);
}
