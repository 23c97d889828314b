/* With a second thread alive, does all that makes the library want a file. */
#include <dlfcn.h>
#include <trapprof.h>

#include "hazards/target.h"

#pragma weak trapprof_start
#pragma weak trapprof_stop

static void *idle(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

int main(int argc, char **argv)
{
	start_thread(idle, NULL);
	(void)!access("threads begin", F_OK);
	for (int i = 0; i < 20; i++) {
		free(used(malloc(100)));
		usleep(1000);
	}
	call_from_many_stacks(10);
	CHECK(dlopen(argv[1], RTLD_NOW) != NULL);
	if (trapprof_stop != NULL) {
		CHECK(trapprof_stop() == 0);
		CHECK(trapprof_start("second.tprof", "--patches=./patches.txt --cpu") == 0);
		caller(TIMES);
	}
}
