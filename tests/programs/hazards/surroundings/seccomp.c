/*
 * Uncommon system calls fail, in a new thread and a new process too. Counts stay exact.
 * trapprof: --func=target --objects
 * trapprof: --func=target --time
 */
#include "filters.h"
#include "target.h"

OPAQUE void *worker(void *unused)
{
	call_from_many_stacks(11);
	free(used(malloc(10)));
	return NULL;
}

int main(void)
{
	const int uncommon[] = {
		SYS_process_vm_readv, SYS_mincore,     SYS_msync,        SYS_madvise,
		SYS_mremap,           SYS_flock,       SYS_fallocate,    SYS_membarrier,
		SYS_getrandom,        SYS_statx,       SYS_memfd_create, SYS_ptrace,
		SYS_timer_create,     SYS_sigaltstack, SYS_tgkill,       SYS_pipe2,
		SYS_getcpu,           SYS_prctl,
	};

	for (size_t i = 0; i < COUNT_OF(uncommon); i++)
		fail_system_call(uncommon[i], EPERM);
	worker(NULL);
	run_threads(2, worker);
	expect_own_count();

	pid_t child = fork();

	worker(NULL);
	expect_own_count();
	if (child != 0)
		await_success(child);
}
