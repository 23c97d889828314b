/* Drives trapprof.h in the way that its argument names, and checks each result. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/wait.h>
#include <trapprof.h>
#include <unistd.h>

#include "lifetime/marks.h"

static sem_t go;
static volatile int done;

static void restarts(void)
{
	mark_times(1);
	EXPECT(!trapprof_running());
	errno = EDOM;
	EXPECT(trapprof_start("first.tprof", "--func=mark") == 0);
	EXPECT(errno == EDOM && trapprof_running());
	EXPECT(trapprof_start("no.tprof", NULL) == -EALREADY);
	mark_times(2);
	EXPECT(trapprof_stop() == 0 && !trapprof_running());
	mark_times(4);
	EXPECT(trapprof_start(NULL, "--func mark -o 'second one.tprof'") == 0);
	mark_times(8);
	EXPECT(trapprof_stop() == 0);
	EXPECT(trapprof_start("third.tprof", NULL) == 0);
	mark_times(16);
	void *volatile block = malloc(12345);

	free(block);
}

static void errors(void)
{
	uint64_t hits = 1;

	EXPECT(trapprof_stop() == -ESRCH && trapprof_flush() == -ESRCH);
	EXPECT(trapprof_pause() == -ESRCH && trapprof_resume() == -ESRCH);
	EXPECT(trapprof_sample() == -ESRCH);
	EXPECT(trapprof_thread_counts(&hits, NULL) == -ESRCH && hits == 0);
	EXPECT(trapprof_set_frequency(0) == -EINVAL && trapprof_set_frequency(4001) == -EINVAL);
	EXPECT(trapprof_start("no.tprof", "--nonsense") == -EINVAL);
	EXPECT(strstr(trapprof_error(), "--nonsense") != NULL);
	EXPECT(trapprof_start("no.tprof", "--list") == -EINVAL);
	EXPECT(trapprof_start("absent/no.tprof", NULL) == -ENOENT);
	EXPECT(!trapprof_running());
}

static void pauses(void)
{
	EXPECT(trapprof_start("first.tprof", "--func=mark --paused") == 0);
	mark_times(1);
	EXPECT(trapprof_resume() == 0);
	EXPECT(trapprof_resume() == 0);
	mark_times(2);
	EXPECT(trapprof_pause() == 0 && trapprof_pause() == 0);
	mark_times(4);
	EXPECT(trapprof_resume() == 0 && trapprof_running());
	mark_times(8);
	EXPECT(trapprof_resume() == 0);
	mark_times(16);
	EXPECT(trapprof_flush() == 0);
	/* A pause does not outlast its run. */
	EXPECT(trapprof_pause() == 0 && trapprof_stop() == 0);
	EXPECT(trapprof_start("second.tprof", "--func=mark") == 0);
	mark_times(32);
}

KEPT void sample_here(void)
{
	for (int i = 0; i < 3; i++)
		EXPECT(trapprof_sample() == 0);
}

static void *allocate_some(void *unused)
{
	for (int i = 0; i < 5; i++) {
		void *volatile block = malloc(100);

		free(block);
	}
	return unused;
}

static void *allocate_later(void *unused)
{
	sem_wait(&go);
	return allocate_some(unused);
}

static void counts(void)
{
	uint64_t hits[2], bytes[2];
	pthread_t thread;

	EXPECT(trapprof_start("first.tprof", "--objects --func=mark") == 0);
	EXPECT(pthread_create(&thread, NULL, allocate_later, NULL) == 0);
	EXPECT(trapprof_thread_counts(&hits[0], &bytes[0]) == 0);
	sem_post(&go);
	pthread_join(thread, NULL);
	allocate_some(NULL);
	mark_times(2);
	sample_here();
	EXPECT(trapprof_thread_counts(&hits[1], &bytes[1]) == 0);
	EXPECT(hits[1] - hits[0] == 7 && bytes[1] - bytes[0] == 500);
}

static void *mark_until_done(void *unused)
{
	while (!done) {
		mark();
		allocate_some(NULL);
	}
	return unused;
}

KEPT void unpatched(void)
{
	marks = marks * 7 + 3;
}

static void busy(void)
{
	pthread_t thread;

	EXPECT(trapprof_start("first.tprof", "--objects --func=mark --paused") == 0);
	EXPECT(trapprof_stop() == 0);
	EXPECT(pthread_create(&thread, NULL, mark_until_done, NULL) == 0);
	EXPECT(trapprof_start("first.tprof", "--func=unpatched") == -EBUSY && !trapprof_running());
	EXPECT(access("first.tprof", F_OK) == 0);
	for (int i = 0; i < 30; i++) {
		EXPECT(trapprof_start("second.tprof", "--objects --func=mark --cpu") == 0);
		usleep(200);
		EXPECT(trapprof_stop() == 0);
	}
	done = 1;
	pthread_join(thread, NULL);
}

KEPT void *old_thread(void *unused)
{
	while (sem_wait(&go) != 0) {
	}
	burn_ms(200);
	return unused;
}

KEPT void *new_thread(void *unused)
{
	burn_ms(400);
	return unused;
}

static void late_timers(void)
{
	pthread_t threads[2];

	EXPECT(pthread_create(&threads[0], NULL, old_thread, NULL) == 0);
	EXPECT(trapprof_set_frequency(1000) == 0);
	EXPECT(trapprof_start("first.tprof", "--cpu") == 0);
	sem_post(&go);
	pthread_join(threads[0], NULL);
	EXPECT(pthread_create(&threads[1], NULL, new_thread, NULL) == 0);
	pthread_join(threads[1], NULL);
}

static void changes_frequency(void)
{
	sem_post(&go);
	EXPECT(trapprof_start("first.tprof", "--cpu --frequency=1") == 0);
	EXPECT(trapprof_set_frequency(1000) == 0);
	old_thread(NULL);
	EXPECT(trapprof_stop() == 0);
	burn_ms(50);
}

static void child_stops(void)
{
	EXPECT(trapprof_start("first.tprof", "--func=mark") == 0);
	if (fork() == 0) {
		mark_times(1);
		EXPECT(trapprof_stop() == 0 && trapprof_start("second.tprof", "--func=mark") == 0);
		mark_times(2);
		exit(0);
	}
	wait(NULL);
	mark_times(4);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(restarts),
		CASE(errors),
		CASE(pauses),
		CASE(counts),
		CASE(busy),
		CASE(late_timers),
		CASE(changes_frequency),
		CASE(child_stops),
		{NULL, NULL},
	};

	sem_init(&go, 0, 0);
	return run_case(cases, argc, argv);
}
