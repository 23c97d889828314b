/*
 * repeats KIND ROUNDS [PLUGIN]: does the same work again and again, in a new process, thread,
 * library or session each time. Prints its allocations, its leaked bytes, its peak resident KiB
 * and its number of mappings.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACKS 16
#define LEAK_BYTES 40
#define AT_ONCE 4

static void *volatile block;
static const char *plugin;

__attribute__((noipa)) static void allocate(void)
{
	void *volatile own = malloc(24);

	free(own);
}

__attribute__((noipa)) static void descend(int depth)
{
	if (depth == 0)
		allocate();
	else
		descend(depth - 1);
	__asm__ volatile("");
}

__attribute__((noipa)) static void leak(void)
{
	block = malloc(LEAK_BYTES);
	__asm__ volatile("");
}

static void work(void)
{
	for (int i = 0; i < STACKS; i++)
		descend(i);
	leak();
}

static void *named_thread(void *number)
{
	char name[16];

	(void)snprintf(name, sizeof(name), "%s-%d", (long)number % 2 ? "odd" : "even",
		       (int)(long)number);
	pthread_setname_np(pthread_self(), name);
	work();
	return NULL;
}

static void in_child(const char *kind, const char *self)
{
	if (fork() != 0)
		return;
	if (strcmp(kind, "execs") == 0)
		execl(self, self, "once", "1", NULL);
	work();
	if (strcmp(kind, "kills") == 0)
		(void)raise(SIGKILL);
	exit(0);
}

static void in_library(void)
{
	void *library = dlopen(plugin, RTLD_NOW);

	((void (*)(void (*)(void)))dlsym(library, "plugin_run"))(work);
	dlclose(library);
}

static void in_session(void)
{
	if (((int (*)(const char *, const char *))dlsym(RTLD_DEFAULT, "trapprof_start"))(
		    "session.tprof", "--objects") != 0)
		exit(1);
	work();
	((int (*)(void))dlsym(RTLD_DEFAULT, "trapprof_stop"))();
}

static void print_footprint(void)
{
	char line[4096];
	long peak = 0;
	long mappings = 0;
	FILE *file = fopen("/proc/self/status", "r");

	while (fgets(line, sizeof(line), file) != NULL)
		if (strncmp(line, "VmHWM:", 6) == 0)
			peak = strtol(line + 6, NULL, 10);
	file = freopen("/proc/self/maps", "r", file);
	while (fgets(line, sizeof(line), file) != NULL)
		mappings++;
	(void)fclose(file);
	printf("%ld %ld\n", peak, mappings);
}

int main(int argc, char **argv)
{
	const char *kind = argv[1];
	const long rounds = strtol(argv[2], NULL, 10);
	pthread_t thread;

	plugin = argc > 3 ? argv[3] : NULL;
	if (strcmp(kind, "once") == 0) {
		work();
		return 0;
	}
	for (long i = 0; i < rounds; i++) {
		if (strcmp(kind, "threads") == 0) {
			pthread_create(&thread, NULL, named_thread, (void *)i);
			pthread_join(thread, NULL);
		} else if (strcmp(kind, "reloads") == 0) {
			in_library();
		} else if (strcmp(kind, "sessions") == 0) {
			in_session();
		} else {
			if (i >= AT_ONCE)
				wait(NULL);
			in_child(kind, argv[0]);
		}
	}
	while (wait(NULL) > 0)
		continue;
	printf("%ld %ld ", rounds * STACKS, rounds * LEAK_BYTES);
	print_footprint();
	return 0;
}
