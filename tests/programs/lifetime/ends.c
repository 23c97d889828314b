/* Calls mark 5 times, then ends in the way that its argument names. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "marks.h"

static char *again[] = {NULL, "return", NULL};

static void *rename_and_end(void *unused)
{
	mark();
	pthread_setname_np(pthread_self(), "late-name");
	return unused;
}

static void *mark_for_ever(void *unused)
{
	for (;;)
		mark();
	return unused;
}

static void start_children(void)
{
	pid_t child = 0;

	if (fork() == 0) {
		mark_times(7);
		_exit(0);
	}
	if (vfork() == 0)
		_exit(0);
	EXPECT(posix_spawn(&child, again[0], NULL, NULL, again, environ) == 0);
	EXPECT(posix_spawn(&child, "/dev/null", NULL, NULL, again, environ) == EACCES);
	while (wait(NULL) > 0) {
	}
}

/* The child marks only once its parent has gone, and needs new chunks for that. */
static void leave_a_daemon(void)
{
	int ends[2];
	char byte;

	EXPECT(pipe(ends) == 0);
	if (fork() != 0)
		return;
	close(ends[1]);
	EXPECT(read(ends[0], &byte, 1) == 0);
	mark_times(7);
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "return";
	char *no_variables[] = {NULL};
	pthread_t thread;

	EXPECT(errno == 0);
	again[0] = argv[0];
	mark_times(5);
	if (strcmp(how, "_exit") == 0)
		_exit(0);
	if (strcmp(how, "raw_exit") == 0)
		syscall(SYS_exit_group, 0);
	if (strcmp(how, "quick_exit") == 0)
		quick_exit(0);
	if (strcmp(how, "pthread_exit") == 0)
		pthread_exit(NULL);
	if (strcmp(how, "execv") == 0)
		execv(argv[0], again);
	if (strcmp(how, "fexecve") == 0)
		fexecve(open(argv[0], O_RDONLY), again, environ);
	if (strcmp(how, "execveat") == 0)
		execveat(AT_FDCWD, argv[0], again, environ, 0);
	if (strcmp(how, "exec_unprofiled") == 0)
		execve(argv[0], again, no_variables);
	if (strcmp(how, "exec_fails") == 0)
		fexecve(open("/dev/null", O_RDONLY), again, environ);
	if (strncmp(how, "children", strlen("children")) == 0)
		start_children();
	if (strstr(how, "kill") != NULL)
		raise(SIGKILL);
	if (strcmp(how, "daemon") == 0)
		leave_a_daemon();
	if (strcmp(how, "named_thread") == 0 &&
	    pthread_create(&thread, NULL, rename_and_end, NULL) == 0)
		pthread_join(thread, NULL);
	if (strcmp(how, "busy_thread") == 0 &&
	    pthread_create(&thread, NULL, mark_for_ever, NULL) == 0)
		usleep(20000);
	return 0;
}
