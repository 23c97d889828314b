/* The functions of gperftools' profiler.h, with its types and its return conventions. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "agent/api.h"
#include "agent/lifecycle.h"
#include "base/span.h"
#include "hit/periodic.h"
#include "instrument/instrument.h"
#include "sampler/timer.h"
#include "thread/ignore.h"
#include "unwind/dwarf_walk.h"

#pragma weak environ

struct gperftools_options {
	int (*filter_in_thread)(void *argument);
	void *filter_in_thread_arg;
};

struct gperftools_state {
	int enabled;
	time_t start_time;
	char profile_name[1024];
	int samples_gathered;
};

static int start(const char *path, const struct gperftools_options *given)
{
	struct start_request request = {.path = path, .options = "--cpu"};
	char options[64];

	const char *value = "";
	uint64_t frequency = 0;

	if (environ != NULL)
		(void)options_find_variable(environ, "CPUPROFILE_FREQUENCY", &value);
	const struct span digits = {value, strspn(value, "0123456789")};

	/* As gperftools does, ignore a value that is no number and lower one that is too high. */
	if (digits.length < 10 && span_to_number(digits, &frequency) && frequency > 0) {
		(void)snprintf(options, sizeof(options), "--cpu --frequency=%d",
			       (int)MIN_OF(frequency, OPTIONS_MAX_FREQUENCY));
		request.options = options;
	}
	if (given != NULL) {
		request.filter = given->filter_in_thread;
		request.filter_argument = given->filter_in_thread_arg;
	}
	return api_start(&request) == 0;
}

EXPORTED int ProfilerStart(const char *path)
{
	return start(path, NULL);
}

EXPORTED int ProfilerStartWithOptions(const char *path, const struct gperftools_options *options)
{
	return start(path, options);
}

EXPORTED void ProfilerStop(void)
{
	api_stop();
}

EXPORTED void ProfilerFlush(void)
{
	if (agent_current() != NULL)
		hit_flush();
}

/* These three have nothing to do: every thread is sampled. */
EXPORTED void ProfilerEnable(void)
{
}

EXPORTED void ProfilerDisable(void)
{
}

EXPORTED void ProfilerRegisterThread(void)
{
}

EXPORTED int ProfilingIsEnabledForAllThreads(void)
{
	return agent_current() != NULL;
}

EXPORTED void ProfilerGetCurrentState(struct gperftools_state *state)
{
	const struct agent_state *agent = agent_current();

	*state = (struct gperftools_state){0};
	if (agent == NULL)
		return;
	state->enabled = 1;
	state->start_time = (time_t)(agent->store.header->start_epoch_ns / 1000000000U);
	state->samples_gathered = (int)MIN_OF(timer_samples(), INT32_MAX);
	thread_ignore_begin();
	(void)snprintf(state->profile_name, sizeof(state->profile_name), "%.1023s",
		       agent->options.output != NULL ? agent->options.output : agent->name.path);
	thread_ignore_end();
}

EXPORTED int ProfilerGetStackTrace(void **frames, int capacity, int skipped, const void *context)
{
	struct registers registers = {{0}};
	struct stack_memory memory;
	struct error err;
	struct dwarf_walk walk;
	int count = 0;

	if (agent_current() == NULL && !instrument_init(&err))
		return 0;
	if (context != NULL)
		registers_from_context(&registers, (ucontext_t *)context);
	else
		registers_capture(&registers);
	stack_memory_init(&memory);
	for (enum walk_result result = dwarf_walk_start(&walk, &memory, &registers, true);
	     result == WALK_ON && count < capacity; result = dwarf_walk_step(&walk)) {
		if (!walk.is_ours && skipped-- <= 0)
			frames[count++] = (void *)dwarf_walk_pc(&walk);
	}
	return count;
}
