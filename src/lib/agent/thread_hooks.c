#include "agent/thread_hooks.h"

#include <string.h>

#include "hit/arguments.h"
#include "instrument/instrument.h"
#include "modules/glibc.h"
#include "os/vm.h"
#include "sampler/timer.h"
#include "thread/thread_registry.h"
#include "writer/shared_records.h"

static bool end_is_hooked, start_is_hooked;

static void on_thread_start(const struct registers *at_entry)
{
	(void)at_entry;
	timer_thread_began();
}

static void on_thread_end(const struct registers *at_entry)
{
	(void)at_entry;
	if (agent_current() == NULL)
		return;
	thread_refresh_name();
	timer_thread_ending();
}

/* sigfillset and sigaddset leave our signal out, but a set can be filled by hand. */
static bool has_timer_signal(uintptr_t set)
{
	uint64_t bits = 0;

	if (vm_is_readable(set))
		memcpy(&bits, (const void *)set, sizeof(bits));
	return (bits >> (TIMER_SIGNAL - 1) & 1) != 0;
}

static void on_sigtimedwait(const struct registers *at_entry)
{
	if (has_timer_signal(hit_argument(at_entry, 1)))
		timer_spare_thread();
}

/* Any thread may read the descriptor. */
static void on_signalfd(const struct registers *at_entry)
{
	const struct agent_state *agent = agent_current();

	if (agent == NULL || !options_use_timers(&agent->options) ||
	    !has_timer_signal(hit_argument(at_entry, 2)))
		return;
	timer_stop();
	record_note(PROFILE_NOTE_MISSING,
		    "a process is unsampled: it asked for the timers' signal with signalfd");
}

void threads_watch(const struct options *options)
{
	end_is_hooked = instrument_hook(NULL, GLIBC_AT_THREAD_END, on_thread_end) == 0;
	if (!options_use_timers(options))
		return;
	start_is_hooked = instrument_hook(NULL, GLIBC_AT_THREAD_START, on_thread_start) == 0;
	instrument_hook(NULL, GLIBC_SIGTIMEDWAIT, on_sigtimedwait);
	instrument_hook(NULL, "signalfd", on_signalfd);
}

bool threads_sample(const struct agent_state *agent, uint32_t frequency)
{
	const struct timer_plan plan = {
		.wanted = {[TIMER_CPU] = agent->options.cpu, [TIMER_WALL] = agent->options.wall},
		.frequency = frequency,
		.told_of_threads = start_is_hooked && end_is_hooked,
		.filter = agent->filter,
		.filter_argument = agent->filter_argument,
	};

	return !options_use_timers(&agent->options) || timer_start(&plan);
}
