/*
 * Allocates, hands over to a descendant in the way that its argument names, and frees most blocks
 * there. It prints the bytes that are truly leaked.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLOCKS 100
#define LEAKED 10
#define SIZE 1000

static void *blocks[BLOCKS];
static int parent_alive[2];

__attribute__((noipa)) static void configure(void)
{
	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = malloc(SIZE);
}

static void release(int first, int end)
{
	for (int i = first; i < end; i++) {
		free(blocks[i]);
		blocks[i] = NULL;
	}
}

static void outlive_parent(void)
{
	char byte;

	close(parent_alive[1]);
	if (read(parent_alive[0], &byte, 1) != 0)
		abort();
}

static void say_leaked(int count)
{
	dprintf(STDOUT_FILENO, "%d\n", count * SIZE);
}

static void work_in_children(void)
{
	for (int i = 0; i < 3; i++) {
		if (fork() == 0) {
			release(0, BLOCKS / 2);
			_exit(0);
		}
		wait(NULL);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argv[argc - 1];

	configure();
	if (pipe(parent_alive) != 0)
		return 1;
	if (strcmp(mode, "waits") == 0) {
		work_in_children();
		say_leaked(BLOCKS);
		return 0;
	}
	if (strcmp(mode, "same-blocks") == 0) {
		work_in_children();
		release(0, BLOCKS / 2);
		say_leaked(BLOCKS / 2);
		_exit(0);
	}
	if (strcmp(mode, "exit") == 0 && fork() != 0)
		exit(0);
	if (strcmp(mode, "exec") == 0 && fork() != 0)
		execl("/bin/true", "true", (char *)NULL);
	if (strcmp(mode, "twice") == 0 && fork() != 0)
		_exit(0);
	if ((strcmp(mode, "daemon") == 0 || strcmp(mode, "twice") == 0) && daemon(1, 1) != 0)
		return 1;
	outlive_parent();
	blocks[LEAKED] = realloc(blocks[LEAKED], 2 * SIZE);
	release(LEAKED, BLOCKS);
	say_leaked(LEAKED);
	return 0;
}
