/*
 * A process to attach to, for any libc. It carries out the commands in its arguments, or else those
 * on standard input, and answers each of those with a line.
 */
#include "../hazards/filters.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, noclone))
#define ROUNDS 1000

static void *volatile block;
static sem_t asked, answered;

KEPT void *leaf(size_t size)
{
	void *fresh = size % 2 ? malloc(size) : calloc(1, size);

	block = fresh;
	return fresh;
}

KEPT char *copy(void)
{
	char *fresh = strdup("through libc");

	block = fresh;
	return fresh;
}

KEPT void *work(void *unused)
{
	for (size_t i = 0; i < ROUNDS; i++) {
		free(leaf(100 + i % 2));
		free(copy());
	}
	block = NULL;
	return unused;
}

static void *serve(void *unused)
{
	for (;;) {
		while (sem_wait(&asked) != 0)
			_exit(3);
		work(NULL);
		sem_post(&answered);
	}
	return unused;
}

/* In this thread, in one that is older than the attach, and in two that share a control block. */
KEPT void work_everywhere(void)
{
	pthread_t thread;

	work(NULL);
	sem_post(&asked);
	sem_wait(&answered);
	for (int i = 0; i < 2; i++) {
		pthread_create(&thread, NULL, work, NULL);
		pthread_join(thread, NULL);
	}
}

static void block_signals(void)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
}

static void work_in_handler(int number)
{
	(void)number;
	work(NULL);
}

static void handle_signal(void)
{
	struct sigaction action = {.sa_handler = work_in_handler};

	sigfillset(&action.sa_mask);
	sigaction(SIGUSR2, &action, NULL);
}

static void raise_and_check_mask(void)
{
	struct sigaction action;

	raise(SIGUSR2);
	if (sigaction(SIGUSR2, NULL, &action) != 0 || !sigismember(&action.sa_mask, SIGBUS))
		exit(6);
}

static void *obey_input(void *unused);

/* The child takes the commands until it exits. */
static void hand_to_child(const char *program)
{
	const pid_t child = fork();

	if (child > 0)
		waitpid(child, NULL, 0);
	else if (program != NULL)
		execl(program, program, NULL);
}

static void obey(const char *command)
{
	pthread_t thread;

	if (strcmp(command, "work") == 0)
		work_everywhere();
	else if (strcmp(command, "work-here") == 0)
		work(NULL);
	else if (strcmp(command, "block-signals") == 0)
		block_signals();
	else if (strcmp(command, "handle-signal") == 0)
		handle_signal();
	else if (strcmp(command, "work-in-handler") == 0)
		raise_and_check_mask();
	else if (strcmp(command, "fork") == 0)
		hand_to_child(NULL);
	else if (strcmp(command, "spawn") == 0)
		hand_to_child("/proc/self/exe");
	else if (strcmp(command, "exec") == 0)
		execl("/proc/self/exe", "service", NULL);
	else if (strcmp(command, "exit") == 0)
		exit(0);
	else if (strcmp(command, "end-main") == 0 &&
		 !pthread_create(&thread, NULL, obey_input, NULL))
		pthread_exit(NULL);
	else if (strncmp(command, "jail ", 5) == 0 &&
		 (chroot(command + 5) || chdir("/") || setgid(65534) || setuid(65534)))
		exit(5);
	else if (strcmp(command, "kill-mprotect") == 0)
		filter_system_call(SYS_mprotect, 0, SECCOMP_RET_KILL);
	else if (strcmp(command, "deny-mprotect") == 0)
		filter_system_call(SYS_mprotect, 0, SECCOMP_RET_ERRNO | EPERM);
	else if (strcmp(command, "kill-reboot") == 0)
		filter_system_call(SYS_reboot, 0, SECCOMP_RET_KILL);
}

static void *obey_input(void *unused)
{
	char line[4096];

	(void)unused;
	for (;;) {
		const ssize_t answer = write(1, line, (size_t)sprintf(line, "%d\n", getpid()));
		const ssize_t size = read(0, line, sizeof(line));

		if (answer <= 0 || size <= 0)
			exit(size != 0);
		line[size - 1] = '\0';
		obey(line);
	}
}

int main(int argc, char **argv)
{
	pthread_t thread;

	sem_init(&asked, 0, 0);
	sem_init(&answered, 0, 0);
	pthread_create(&thread, NULL, serve, NULL);
	for (int i = 1; i < argc; i++)
		obey(argv[i]);
	if (argc == 1)
		obey_input(NULL);
	return 0;
}
