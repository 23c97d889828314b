#include "launch/supervise.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Takes the signal's default action, and blocks it again if we are still there. */
static void suffer(int number)
{
	sigset_t set;

	(void)sigemptyset(&set);
	(void)sigaddset(&set, number);
	(void)signal(number, SIG_DFL);
	(void)kill(getpid(), number);
	(void)sigprocmask(SIG_UNBLOCK, &set, NULL);
	(void)sigprocmask(SIG_BLOCK, &set, NULL);
}

static void pass_on(const siginfo_t *info, pid_t program, const struct worker *worker)
{
	const bool is_from_process = info->si_code <= SI_USER;
	const pid_t sender = is_from_process ? info->si_pid : 0;

	if (info->si_signo == SIGCHLD && !is_from_process)
		return;

	const bool was_for_group = worker_saw_signal(worker, info->si_signo);

	if (sender == worker->pid || (was_for_group && getpgid(program) == getpgrp()))
		return;

	/* What the program sends to its parent is meant for ours. */
	const pid_t target = sender == program ? getppid() : program;

	if (target <= 1 || (sender == program && was_for_group))
		return;
	if (info->si_code == SI_QUEUE)
		(void)sigqueue(target, info->si_signo, info->si_value);
	else
		(void)kill(target, info->si_signo);
}

/* As a container's first process, or a subreaper, we inherit the program's orphans too. */
static bool reap(pid_t program, struct worker *worker, int *status)
{
	for (pid_t pid; (pid = waitpid(-1, status, WNOHANG | WUNTRACED)) != 0;) {
		if (pid == program || pid < 0)
			return true;
		if (pid == worker->pid)
			worker_note_status(worker, *status);
	}
	return false;
}

int supervise(pid_t program, struct worker *worker)
{
	const struct timespec now = {0};
	siginfo_t info;
	sigset_t all;
	int status = 0;

	(void)sigfillset(&all);
	for (;;) {
		/* Signals first: a pending SIGCONT means that the stop is already over. */
		while (sigtimedwait(&all, &info, &now) > 0)
			pass_on(&info, program, worker);
		if (!reap(program, worker, &status)) {
			if (sigwaitinfo(&all, &info) > 0)
				pass_on(&info, program, worker);
		} else if (WIFSTOPPED(status)) {
			worker_watch_stopped_program(worker);
			suffer(WSTOPSIG(status));
		} else {
			return status;
		}
	}
}

void supervise_end_as(int wait_status)
{
	if (WIFEXITED(wait_status))
		_exit(WEXITSTATUS(wait_status));
	/* Our core would overwrite the program's. */
	(void)prctl(PR_SET_DUMPABLE, false);
	suffer(WTERMSIG(wait_status));
	_exit(128 + WTERMSIG(wait_status));
}
