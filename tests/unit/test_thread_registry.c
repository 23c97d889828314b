#include "session_fixture.h"

#include <pthread.h>
#include <signal.h>

#include "thread/thread_registry.h"

#define TOGETHER 5

static pthread_barrier_t all_started;

struct sighting {
	struct thread_state *state;
	pid_t tid;
};

static void *look_at_state(void *sighting)
{
	*(struct sighting *)sighting = (struct sighting){current_state(), gettid()};
	pthread_barrier_wait(&all_started);
	return NULL;
}

/* Returns once the kernel has forgotten the threads, which is a little after their join. */
static void run_together(struct sighting *sightings, unsigned count)
{
	pthread_t threads[TOGETHER];

	pthread_barrier_init(&all_started, NULL, count);
	for (size_t i = 0; i < count; i++)
		ck_assert_int_eq(pthread_create(&threads[i], NULL, look_at_state, &sightings[i]),
				 0);
	for (size_t i = 0; i < count; i++) {
		pthread_join(threads[i], NULL);
		while (tgkill(getpid(), sightings[i].tid, 0) == 0)
			sched_yield();
	}
}

START_TEST(there_are_as_many_states_as_threads_ever_ran_at_once)
{
	struct sighting seen[TOGETHER];

	start_session("--objects");
	for (size_t round = 0; round < 100; round++) {
		run_together(seen, TOGETHER);
		for (size_t i = 0; i < TOGETHER; i++)
			for (size_t k = 0; k < i; k++)
				ck_assert_ptr_ne(seen[i].state, seen[k].state);
	}
	ck_assert_uint_eq(thread_registry_count(), TOGETHER);
}
END_TEST

START_TEST(a_running_threads_state_is_never_reused)
{
	struct sighting seen;

	start_session("--objects");
	const struct thread_state *own = current_state();

	for (size_t round = 0; round < 10; round++) {
		run_together(&seen, 1);
		ck_assert_ptr_ne(seen.state, own);
	}
}
END_TEST

START_TEST(hits_within_hits_get_nested_states_up_to_four)
{
	struct thread_state *levels[4];
	enum drop_reason why;

	start_session("--objects");
	for (size_t i = 0; i < COUNT_OF(levels); i++) {
		levels[i] = current_state();
		ck_assert_ptr_eq(levels[i]->outer, i > 0 ? levels[i - 1] : NULL);
		thread_enter(levels[i], &why);
	}
	ck_assert_ptr_null(thread_current((struct frame_cursor){0}, &why));
	ck_assert_int_eq(why, DROP_INTERRUPTED);
	for (size_t i = COUNT_OF(levels); i-- > 0;) {
		thread_leave(levels[i]);
		ck_assert_ptr_eq(current_state(), levels[i]);
	}
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("thread registry");

	tcase_add_test(tests, there_are_as_many_states_as_threads_ever_ran_at_once);
	tcase_add_test(tests, a_running_threads_state_is_never_reused);
	tcase_add_test(tests, hits_within_hits_get_nested_states_up_to_four);
	return run_in_directory("thread registry", tests);
}
