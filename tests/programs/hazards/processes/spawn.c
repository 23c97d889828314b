/*
 * posix_spawn's child runs libc's functions with every signal blocked; system and popen use it.
 * trapprof: --func=target --func=dup2@libc --func=execve@libc
 * trapprof: --func=target --func=dup2@libc --func=execve@libc --time
 * may-lose: untimed=6
 */
#include "target.h"

#include <spawn.h>

int main(int argc, char **argv)
{
	char *words[] = {argv[0], "child", NULL};
	posix_spawn_file_actions_t actions;
	pid_t child;

	caller(TIMES);
	expect_stack("main;caller;target", TIMES);
	if (argc > 1)
		return 0;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, 1, 9);
	CHECK(posix_spawn(&child, argv[0], &actions, NULL, words, environ) == 0);
	await_success(child);
	CHECK(posix_spawn(&child, "/no/such/file", NULL, NULL, words, environ) == ENOENT);
	setenv("SELF", argv[0], 1);
	CHECK(system("\"$SELF\" child") == 0);
	CHECK(pclose(popen("\"$SELF\" child", "r")) == 0);
	expect_calls("execve", 6);
}
