/* Calls mark a different power of two times in each phase, so that a total names its phases. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "marks.h"

static void *volatile block;

KEPT void milestone(void)
{
	marks = marks * 5 + 2;
}

static void *in_other_thread(void *unused)
{
	mark_times(16);
	return unused;
}

KEPT void handle_rest(void)
{
	mark_times(8);
}

__attribute__((noipa)) void handle(void)
{
	pthread_t thread;

	mark_times(4);
	block = malloc(1000);
	EXPECT(pthread_create(&thread, NULL, in_other_thread, NULL) == 0);
	pthread_join(thread, NULL);
	/* A tail call: this function is on no stack from here on. */
	handle_rest();
}

static void by_functions(void)
{
	mark_times(1);
	milestone();
	mark_times(2);
	handle();
	free(block);
	milestone();
	mark_times(32);
}

static void by_signal(char *self)
{
	mark_times(1);
	raise(SIGUSR1);
	mark_times(2);
	if (fork() == 0) {
		mark_times(4);
		execl(self, self, "child", NULL);
	}
	wait(NULL);
	raise(SIGUSR1);
	mark_times(32);
}

/* The sizes are powers of two as well. Only the block of 8 bytes is freed. */
static void by_allocations(void)
{
	block = malloc(1);
	block = calloc(1, 2);
	block = malloc(4);
	raise(SIGUSR1);
	block = malloc(8);
	raise(SIGUSR1);
	free(block);
	block = malloc(16);
}

int main(int argc, char **argv)
{
	EXPECT(argc == 2);
	if (strcmp(argv[1], "functions") == 0)
		by_functions();
	if (strcmp(argv[1], "signal") == 0)
		by_signal(argv[0]);
	if (strcmp(argv[1], "ignoring_signals") == 0)
		signal(SIGUSR1, SIG_IGN);
	if (strcmp(argv[1], "allocations") == 0 || strcmp(argv[1], "ignoring_signals") == 0)
		by_allocations();
	if (strcmp(argv[1], "own_handler") == 0)
		signal(SIGUSR1, SIG_IGN);
	if (strcmp(argv[1], "child") == 0) {
		mark_times(8);
		raise(SIGUSR1);
		mark_times(16);
	}
	return 0;
}
