/* usage: touched HOW COMMAND. Records, runs the command, records on from new stacks and prints its
 * count. */
#include "hazards/target.h"

static volatile bool is_done;

static void die(int number)
{
	_exit(98);
}

static void call_in_handler(int number)
{
	call_from_many_stacks(3);
}

/* The command signals us when it is done, so that the handler is first to touch the profile. */
static void run_and_raise(const char *command)
{
	char line[256];

	snprintf(line, sizeof(line), "%s; kill -USR1 %d", command, getpid());
	CHECK(system(line) == 0);
}

static void *churn(void *unused)
{
	while (!is_done) {
		call_from_many_stacks(6);
		free(used(malloc(100)));
	}
	return NULL;
}

int main(int argc, char **argv)
{
	const bool has_threads = strcmp(argv[1], "blocked_threads") == 0;
	pthread_t threads[2];
	sigset_t all;

	if (strcmp(argv[1], "own_handler") == 0)
		signal(SIGBUS, die);
	sigfillset(&all);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = call_in_handler, .sa_mask = all},
		  NULL);
	if (has_threads)
		pthread_sigmask(SIG_BLOCK, &all, NULL);
	for (size_t i = 0; has_threads && i < COUNT_OF(threads); i++)
		threads[i] = start_thread(churn, NULL);
	void *block = used(malloc(10));

	call_from_many_stacks(5);
	if (strcmp(argv[1], "blocked_handler") == 0)
		run_and_raise(argv[2]);
	else
		CHECK(system(argv[2]) == 0);
	free(block);
	call_from_many_stacks(10);
	is_done = true;
	for (size_t i = 0; has_threads && i < COUNT_OF(threads); i++)
		join_thread(threads[i]);
	printf("%ld\n", own_count);
}
