#include "inject/inject.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "inject/seccomp.h"
#include "os/syscall.h"
#include "ptrace/proc.h"

#define SECOND ((uint64_t)1000000000)
#define OVERDUE_NS (2 * SECOND)
#define GIVE_UP_NS (5 * SECOND)
#define FIRST_REST_US 200U
#define LONGEST_REST_US 20000U
/* PTRACE_SEIZE can wait for an exec that waits for us. The tracer's death ends that. */
#define STOP_ALARM_SECONDS 7
#define CALL_ALARM_SECONDS 120

struct tracer_job {
	pid_t pid;
	const struct inject_settings *settings; /* NULL to detach */
	uint64_t run_id;
};

bool inject_shares_memory_with_parent(pid_t pid)
{
	return SYS(kcmp, pid, proc_status_number(pid, "PPid"), KCMP_VM) == 0;
}

static void try_once(const struct tracer_job *job, bool is_overdue, struct inject_result *result)
{
	const uint64_t start_ns = sys_clock_ns(CLOCK_MONOTONIC);
	struct call_outcome *outcome = &result->outcome;
	struct stopped_process process;

	(void)alarm(STOP_ALARM_SECONDS);
	if (!stopped_process_init(&process, job->pid, &outcome->err)) {
		outcome->status = IMAGE_FAILED;
		return;
	}
	(void)alarm(CALL_ALARM_SECONDS);
	if (inject_shares_memory_with_parent(job->pid))
		*outcome = (struct call_outcome){IMAGE_BUSY,
						 .err = {"it shares its memory with its parent"}};
	else if (job->settings != NULL)
		image_call_start(&process, job->settings, is_overdue, outcome);
	else
		image_call_end(&process, job->run_id, is_overdue, outcome);
	stopped_process_deinit(&process);

	const uint64_t paused_ns = sys_clock_ns(CLOCK_MONOTONIC) - start_ns;

	result->paused_ns = MAX_OF(result->paused_ns, paused_ns);
}

static _Noreturn void be_tracer(const struct tracer_job *job, struct inject_result *shared)
{
	const uint64_t start_ns = sys_clock_ns(CLOCK_MONOTONIC);
	struct inject_result result = {0};
	sigset_t all;

	(void)setsid();
	(void)prctl(PR_SET_NAME, "tprof-tracer");
	(void)signal(SIGALRM, SIG_DFL);
	(void)sigfillset(&all);
	(void)sigdelset(&all, SIGALRM);
	(void)sigprocmask(SIG_SETMASK, &all, NULL);
	for (unsigned rest = FIRST_REST_US;; rest = MIN_OF(rest + rest / 8, LONGEST_REST_US)) {
		const uint64_t waited_ns = sys_clock_ns(CLOCK_MONOTONIC) - start_ns;

		try_once(job, waited_ns > OVERDUE_NS, &result);
		if (result.outcome.status != IMAGE_BUSY || waited_ns > GIVE_UP_NS)
			break;
		(void)usleep(rest);
	}
	if (result.outcome.status == IMAGE_BUSY)
		result.outcome.status = IMAGE_FAILED;
	*shared = result;
	_exit(EXIT_SUCCESS);
}

static struct inject_result run_tracer(const struct tracer_job *job)
{
	struct inject_result result = {
		.outcome = {IMAGE_FAILED,
			    .err = {"trapprof's tracer was killed, or timed out; try again"}}};
	struct inject_result *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
					    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED) {
		fail(&result.outcome.err, "out of memory");
		return result;
	}
	*shared = result;

	const pid_t tracer = fork();

	if (tracer == 0)
		be_tracer(job, shared);
	if (tracer < 0)
		fail(&shared->outcome.err, "cannot start a tracer: %s", errno_text(errno));
	else
		(void)waitpid(tracer, NULL, 0);
	result = *shared;
	(void)munmap(shared, sizeof(*shared));
	result.has_ended =
		result.outcome.status == IMAGE_FAILED && proc_living_thread(job->pid) == 0;
	return result;
}

struct inject_result inject_attach(pid_t pid, const struct inject_settings *settings)
{
	struct inject_result refusal = {.outcome.status = IMAGE_FAILED};

	if (!seccomp_is_acceptable(seccomp_check_running(pid, &refusal.outcome.err),
				   settings->is_forced))
		return refusal;
	return run_tracer(&(struct tracer_job){.pid = pid, .settings = settings});
}

struct inject_result inject_detach(pid_t pid, uint64_t run_id)
{
	return run_tracer(&(struct tracer_job){.pid = pid, .run_id = run_id});
}
