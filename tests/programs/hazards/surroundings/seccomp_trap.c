/*
 * A sandbox traps system calls, and its SIGSYS handler answers ENOSYS. That kills a thread in which
 * the signal is blocked, so each new thread's first hit must leave it open.
 * trapprof: --func=target --time
 * trapprof: --func=target --objects --cpu
 * may-warn: unsampled
 */
#include "target.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <ucontext.h>

#ifdef __x86_64__
#define RESULT REG_RAX
#else
#define RESULT REG_EAX
#endif
#define TRAP(call)                                                                                 \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                     \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)

static void refuse(int number, siginfo_t *info, void *context)
{
	((ucontext_t *)context)->uc_mcontext.gregs[RESULT] = -ENOSYS;
}

OPAQUE void *worker(void *unused)
{
	caller(TIMES);
	return NULL;
}

int main(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		TRAP(prctl),
		TRAP(getppid),
		TRAP(getrusage),
		TRAP(close_range),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = refuse, .sa_flags = SA_SIGINFO},
		  NULL);
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		    &(struct sock_fprog){COUNT_OF(rules), rules}) == 0);
	run_threads(3, worker);
	expect_stack("worker;caller;target", 3 * TIMES);
}
