#include "launch/child.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch/messages.h"

struct inherited_state {
	sigset_t mask;
	struct sigaction on_child;
	pid_t launcher;
};

void die_with_parent(pid_t parent)
{
	(void)prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(STATUS_FAILED);
}

/* A service manager names the process that it hands sockets to, or expects to hear from. */
static void adopt_service_variables(pid_t launcher)
{
	static const char *const names[] = {"LISTEN_PID", "WATCHDOG_PID", "SYSTEMD_EXEC_PID"};
	char theirs[16], ours[16];

	(void)snprintf(theirs, sizeof(theirs), "%d", launcher);
	(void)snprintf(ours, sizeof(ours), "%d", getpid());
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *value = getenv(names[i]);

		if (value == NULL || strcmp(value, theirs) != 0)
			continue;
		(void)setenv(names[i], ours, true);
		/* A second, optional check of LISTEN_PID. */
		if (i == 0)
			(void)unsetenv("LISTEN_PIDFDID");
	}
}

/* Returns an errno. */
static int exec_preloaded(const char *path, char *const *command, const char *preload_list,
			  char *run_entry)
{
	if (setenv("LD_PRELOAD", preload_list, true) == 0 && putenv(run_entry) == 0)
		execvp(path, command);
	return errno;
}

int child_become(const struct program *program, char *const *command, const char *preload_list,
		 const struct profile_id *run)
{
	static char entry[PROFILE_RUN_ENTRY_BYTES];

	profile_id_format(run, entry);
	return exec_preloaded(program->path, command, preload_list, entry);
}

static _Noreturn void wait_and_exec(int socket, const struct inherited_state *inheritance,
				    const char *path, char *const *command,
				    const char *preload_list)
{
	static char entry[PROFILE_RUN_ENTRY_BYTES];

	/* SIGKILL is the one way to end the launcher that it cannot pass on. */
	die_with_parent(inheritance->launcher);
	if (recv(socket, entry, sizeof(entry) - 1, 0) <= 0)
		_exit(STATUS_FAILED);
	adopt_service_variables(inheritance->launcher);
	(void)sigaction(SIGCHLD, &inheritance->on_child, NULL);
	(void)sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);

	const int cause = exec_preloaded(path, command, preload_list, entry);

	(void)send(socket, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(STATUS_CANNOT_RUN);
}

bool child_fork(struct child *child, const struct program *program, char *const *command,
		const char *preload_list, struct error *err)
{
	/* With SIGCHLD ignored, the kernel would throw the program's status away. */
	const struct sigaction keep_status = {.sa_handler = SIG_DFL};
	struct inherited_state inheritance = {.launcher = getpid()};
	sigset_t all;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return fail(err, "cannot start the program: %s", errno_text(errno));
	(void)sigfillset(&all);
	(void)sigprocmask(SIG_SETMASK, &all, &inheritance.mask);
	(void)sigaction(SIGCHLD, &keep_status, &inheritance.on_child);
	*child = (struct child){.pid = fork(),
				.socket = ends[0],
				.needs_image = program->needs_image,
				.has_loader = program->has_loader};
	if (child->pid == 0) {
		close(ends[0]);
		wait_and_exec(ends[1], &inheritance, program->path, command, preload_list);
	}
	if (child->pid < 0) {
		fail(err, "cannot start the program: %s", errno_text(errno));
		close(ends[0]);
	}
	close(ends[1]);
	return child->pid > 0;
}

void child_let_go(const struct child *child, const struct profile_id *run)
{
	char entry[PROFILE_RUN_ENTRY_BYTES];

	profile_id_format(run, entry);
	(void)send(child->socket, entry, strlen(entry), MSG_NOSIGNAL);
}

int child_await_exec(struct child *child)
{
	int cause = 0;

	if (recv(child->socket, &cause, sizeof(cause), 0) > 0)
		child_cancel(child);
	else
		close(child->socket);
	return cause;
}

int child_release(struct child *child, const struct profile_id *run)
{
	child_let_go(child, run);
	return child_await_exec(child);
}

void child_cancel(struct child *child)
{
	close(child->socket);
	(void)waitpid(child->pid, NULL, 0);
}
