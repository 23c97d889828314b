/*
 * glibc frees memory with every signal blocked when detached threads exit.
 * trapprof: --objects
 */
#include "hazard.h"

#include <semaphore.h>

static sem_t started, go;

OPAQUE void *worker(void *unused)
{
	free(used(malloc(10)));
	sem_post(&started);
	sem_wait(&go);
	return NULL;
}

static long threads_alive(void)
{
	struct stat tasks;

	CHECK(stat("/proc/self/task", &tasks) == 0);
	return tasks.st_nlink - 2;
}

int main(void)
{
	/* More stack than glibc keeps for reuse, so that the exits release some. */
	const int count = 24;
	pthread_attr_t attributes;
	pthread_t thread;

	sem_init(&started, 0, 0);
	sem_init(&go, 0, 0);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 8 << 20);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	for (int i = 0; i < count; i++) {
		CHECK(pthread_create(&thread, &attributes, worker, NULL) == 0);
		sem_wait(&started);
	}
	for (int i = 0; i < count; i++)
		sem_post(&go);
	while (threads_alive() > 1)
		usleep(1000);
	expect_stack("worker;malloc", count);
}
