/*
 * A server confines itself and becomes another user. It and its workers go on recording.
 * needs: root
 * trapprof: --func=target --objects
 */
#include "target.h"

OPAQUE void *worker(void *unused)
{
	call_from_many_stacks(12);
	free(used(malloc(10)));
	return NULL;
}

int main(void)
{
	CHECK(chroot(".") == 0 && setgid(65534) == 0 && setuid(65534) == 0);

	pid_t child = fork();

	worker(NULL);
	run_threads(2, worker);
	expect_stack("worker;*;caller;target", own_count);
	if (child != 0)
		await_success(child);
}
