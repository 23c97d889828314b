/* Allocates, loads a library, starts threads and checks its registers, until standard input ends.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile int is_over;

static void fail(const char *why)
{
	fprintf(stderr, "%s\n", why);
	_exit(1);
}

static void *allocate_some(void *unused)
{
	for (size_t size = 1; size < 2000; size += 7) {
		char *volatile block = memset(malloc(size), 1, size);

		free(realloc(block, 2 * size));
	}
	return unused;
}

static void load(void)
{
	void *library = dlopen("libm.so.6", RTLD_NOW);
	double (*round_down)(double) =
		library != NULL ? (double (*)(double))dlsym(library, "floor") : NULL;

	if (round_down == NULL || round_down(2.5) != 2 || dlclose(library) != 0)
		fail("the library does not work");
}

static void start_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, allocate_some, NULL) != 0 ||
	    pthread_join(thread, NULL) != 0)
		fail("no thread");
}

static void allocate(void)
{
	allocate_some(NULL);
}

static void add_up(void)
{
	static volatile int count = 100000;
	double sum = 0;

	for (int i = 0; i < count; i++)
		sum += i;
	if (sum != 4999950000.0)
		fail("a register has changed");
}

static void *repeat(void *step)
{
	while (!is_over) {
		((void (*)(void))step)();
		usleep(100);
	}
	return NULL;
}

int main(void)
{
	void (*const steps[])(void) = {allocate, load, start_thread};
	pthread_t threads[3];
	char byte;

	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, repeat, (void *)steps[i]);
	pthread_t adder;

	pthread_create(&adder, NULL, repeat, (void *)add_up);
	dprintf(1, "%d\n", getpid());
	if (read(0, &byte, 1) != 0)
		fail("the read was cut short");
	is_over = 1;
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	return pthread_join(adder, NULL);
}
