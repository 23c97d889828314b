#include "agent/api.h"

#include <errno.h>
#include <string.h>

#include "agent/lifecycle.h"
#include "agent/snapshot_requests.h"
#include "agent/thread_hooks.h"
#include "hit/periodic.h"
#include "hit/sample.h"
#include "os/private_descriptors.h"
#include "sampler/timer.h"
#include "script/script.h"
#include "session/session.h"
#include "thread/ignore.h"
#include "thread/thread_registry.h"
#include "writer/shared_records.h"

#pragma GCC visibility push(default)
#include "modules/host_program.h"
#include "os/tid_lock.h"
#include "trapprof.h"
#pragma GCC visibility pop

static struct tid_lock api_lock;
static uint32_t chosen_frequency;

static struct error last_error;

static void enter(void)
{
	thread_ignore_begin();
	tid_lock_take(&api_lock);
}

static int leave(int result)
{
	tid_lock_release(&api_lock);
	thread_ignore_end();
	return result;
}

struct option_parsing {
	struct options *options;
	const char *text;
	struct error *err;
	bool is_parsed;
};

static void parse_options(void *opaque)
{
	struct option_parsing *job = opaque;

	job->is_parsed = options_parse_text(job->options, job->text, job->err);
}

/* They may name a patch file. */
static bool parse_privately(struct options *options, const char *text, struct error *err)
{
	struct option_parsing job = {options, text, err, false};

	if (!with_private_descriptors(parse_options, &job))
		return fail(err, "cannot read the options: no thread can be started for that");
	return job.is_parsed;
}

static bool read_request(struct agent_state *agent, const struct start_request *request,
			 struct error *err)
{
	struct options *options = &agent->options;

	if (chosen_frequency != 0)
		options->frequency = chosen_frequency;
	if (request->options != NULL && !parse_privately(options, request->options, err))
		return false;
	agent->filter = request->filter;
	agent->filter_argument = request->filter_argument;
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
	if (agent_current() != NULL) {
		fail(err, "a run is recording already: stop it first");
		return -EALREADY;
	}
	struct agent_state *agent = agent_new();

	if (agent == NULL) {
		fail(err, "out of memory");
		return -ENOMEM;
	}
	if (!read_request(agent, request, err)) {
		agent_discard(agent);
		return -EINVAL;
	}
	return agent_create(agent, err);
}

int api_start(const struct start_request *request)
{
	enter();
	const int result = start(request, &last_error);

	if (result == 0)
		last_error.text[0] = '\0';
	return leave(result);
}

int api_stop(void)
{
	enter();
	const int result = agent_current() != NULL ? 0 : -ESRCH;

	agent_stop();
	return leave(result);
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
	return agent_current() != NULL;
}

int trapprof_pause(void)
{
	if (agent_current() == NULL)
		return -ESRCH;
	session_pause();
	return 0;
}

int trapprof_resume(void)
{
	if (agent_current() == NULL)
		return -ESRCH;
	session_resume();
	return 0;
}

int trapprof_flush(void)
{
	if (agent_current() == NULL)
		return -ESRCH;
	hit_flush();
	record_now_ns();
	return 0;
}

int trapprof_snapshot(const char *label)
{
	/* Zeroed, like all of this frame: the scan takes it for the caller's. */
	struct registers registers = {{0}};

	registers_capture(&registers);
	return agent_current() != NULL ? snapshots_ask(label, &registers) : -ESRCH;
}

static profile_ref manual_probe(struct agent_state *agent)
{
	static const struct profile_probe probe = {.role = PROFILE_ROLE_MANUAL};
	static const char *const texts[] = {"manual", "", "", NULL};

	if (LOAD_ACQUIRE(agent->manual_probe) == 0)
		COMPARE_AND_SWAP(agent->manual_probe, 0,
				 record_add(PROFILE_RECORD_PROBE, &probe, sizeof(probe), texts));
	return LOAD_ACQUIRE(agent->manual_probe);
}

int trapprof_sample(void)
{
	struct agent_state *agent = agent_current();

	if (agent == NULL)
		return -ESRCH;
	const profile_ref probe = manual_probe(agent);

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
	enter();
	const struct agent_state *agent = agent_current();

	chosen_frequency = (uint32_t)hertz;
	timer_stop();
	return leave(agent == NULL || threads_sample(agent, chosen_frequency) ? 0 : -ENOMEM);
}

int trapprof_thread_counts(uint64_t *hits, uint64_t *bytes)
{
	const bool running = agent_current() != NULL;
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
