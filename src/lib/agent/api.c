#include "agent/api.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>

#include "agent/lifecycle.h"
#include "agent/thread_hooks.h"
#include "hit/periodic.h"
#include "hit/sample.h"
#include "sampler/timer.h"
#include "script/script.h"
#include "session/session.h"
#include "thread/ignore.h"
#include "thread/thread_registry.h"
#include "writer/shared_records.h"

#pragma GCC visibility push(default)
#include "trapprof.h"
#pragma GCC visibility pop

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static uint32_t chosen_frequency;

static struct error last_error;

static void reset_turn(void)
{
	turn = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, reset_turn);
}

/* What a call must put back as the program had it. */
struct visit {
	int errno_before;
	int cancel_state;
};

static struct visit enter(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	thread_ignore_begin();
	struct visit visit = {.errno_before = errno};

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &visit.cancel_state);
	pthread_once(&once, watch_forks);
	pthread_mutex_lock(&turn);
	return visit;
}

static int leave(struct visit visit, int result)
{
	pthread_mutex_unlock(&turn);
	pthread_setcancelstate(visit.cancel_state, NULL);
	errno = visit.errno_before;
	thread_ignore_end();
	return result;
}

static bool read_request(struct run *run, const struct start_request *request, struct error *err)
{
	struct options *options = &run->options;

	if (chosen_frequency != 0)
		options->frequency = chosen_frequency;
	if (request->options != NULL && !options_parse_text(options, request->options, err))
		return false;
	run->filter = request->filter;
	run->filter_argument = request->filter_argument;
	if (request->path != NULL) {
		options->output = arena_text(&options->arena, request->path, strlen(request->path));
		if (options->output == NULL)
			return fail(err, "out of memory");
	}
	return options_finish(options, err);
}

static int start(const struct start_request *request, struct error *err)
{
	if (getauxval(AT_SECURE) != 0) {
		fail(err, "a setuid or setgid process cannot be profiled");
		return -EPERM;
	}
	if (run_current() != NULL) {
		fail(err, "a run is recording already: stop it first");
		return -EALREADY;
	}
	struct run *run = run_new();

	if (run == NULL) {
		fail(err, "out of memory");
		return -ENOMEM;
	}
	if (!read_request(run, request, err)) {
		run_discard(run);
		return -EINVAL;
	}
	return run_create(run, err);
}

int api_start(const struct start_request *request)
{
	const struct visit visit = enter();
	const int result = start(request, &last_error);

	if (result == 0)
		last_error.text[0] = '\0';
	return leave(visit, result);
}

int api_stop(void)
{
	const struct visit visit = enter();
	const int result = run_current() != NULL ? 0 : -ESRCH;

	run_stop();
	return leave(visit, result);
}

int trapprof_start(const char *path, const char *options)
{
	return api_start(&(struct start_request){.path = path, .options = options});
}

const char *trapprof_error(void)
{
	return last_error.text;
}

int trapprof_stop(void)
{
	return api_stop();
}

int trapprof_running(void)
{
	return run_current() != NULL;
}

int trapprof_pause(void)
{
	if (run_current() == NULL)
		return -ESRCH;
	session_pause();
	return 0;
}

int trapprof_resume(void)
{
	if (run_current() == NULL)
		return -ESRCH;
	session_resume();
	return 0;
}

int trapprof_flush(void)
{
	if (run_current() == NULL)
		return -ESRCH;
	hit_flush();
	record_now_ns();
	return 0;
}

static profile_ref manual_probe(struct run *run)
{
	static const struct profile_probe probe = {.role = PROFILE_ROLE_MANUAL};
	static const char *const texts[] = {"manual", "", "", NULL};

	if (LOAD_ACQUIRE(run->manual_probe) == 0)
		COMPARE_AND_SWAP(run->manual_probe, 0,
				 record_add(PROFILE_RECORD_PROBE, &probe, sizeof(probe), texts));
	return LOAD_ACQUIRE(run->manual_probe);
}

int trapprof_sample(void)
{
	struct run *run = run_current();

	if (run == NULL)
		return -ESRCH;
	const profile_ref probe = manual_probe(run);

	if (probe == 0)
		return -ENOSPC;
	if (!script_sample(probe, 1))
		hit_sample(probe, NULL, 1);
	return 0;
}

int trapprof_set_frequency(int hertz)
{
	if (hertz < 1 || hertz > OPTIONS_MAX_FREQUENCY)
		return -EINVAL;
	const struct visit visit = enter();
	const struct run *run = run_current();

	chosen_frequency = (uint32_t)hertz;
	timer_stop();
	return leave(visit, run == NULL || threads_sample(run, chosen_frequency) ? 0 : -ENOMEM);
}

int trapprof_thread_counts(uint64_t *hits, uint64_t *bytes)
{
	const bool running = run_current() != NULL;
	uint64_t hit_count = 0;
	uint64_t byte_count = 0;

	if (running)
		thread_hit_counts(&hit_count, &byte_count);
	if (hits != NULL)
		*hits = hit_count;
	if (bytes != NULL)
		*bytes = byte_count;
	return running ? 0 : -ESRCH;
}
