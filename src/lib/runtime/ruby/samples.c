#include "runtime/ruby/samples.h"

#include "hit/sample.h"
#include "runtime/ruby/collector.h"
#include "runtime/ruby/libruby.h"
#include "thread/ignore.h"
#include "thread/thread_tls.h"

/*
 * The interpreter's own code may be halfway through pushing a frame, and the collector may be
 * moving them. A sample that lands there waits in `thread_tls` until this thread's next safe point.
 */
_Static_assert(POSTPONED_PHASES == RUBY_COLLECTING, "a weight for each phase");

#define NO_JOB UINT32_MAX

static uint32_t run_number = 1;
static unsigned job = NO_JOB;

size_t ruby_read_stack(uintptr_t *frames, int *lines, size_t capacity)
{
	const bool is_collecting = ruby_collector_is_running();
	const enum ruby_pseudo_frame phase =
		is_collecting ? ruby_collector_phase() : this_thread()->postponed_phase;
	size_t count = 0;

	if (phase != RUBY_NO_FRAME && capacity >= 2) {
		lines[count] = 0;
		frames[count++] = phase;
		lines[count] = 0;
		frames[count++] = RUBY_COLLECTING;
	}
	if (is_collecting || count == capacity || !ruby.ruby_native_thread_p())
		return count;
	return count + (size_t)ruby.rb_profile_frames(0, (int)(capacity - count), frames + count,
						      lines + count);
}

static void take_waiting(void *unused)
{
	(void)unused;
	for (size_t i = 0; i < POSTPONED_TIMERS; i++) {
		struct postponed_samples *timer = &this_thread()->postponed[i];

		for (enum ruby_pseudo_frame phase = 0; phase < RUBY_COLLECTING; phase++) {
			const uint32_t weight = EXCHANGE(timer->weights[phase], 0);

			this_thread()->postponed_phase = phase;
			if (weight != 0 && timer->run == LOAD_ACQUIRE(run_number) &&
			    !script_sample(timer->probe, weight))
				hit_sample(timer->probe, NULL, weight);
		}
	}
	this_thread()->postponed_phase = RUBY_NO_FRAME;
	script_complete_names();
}

void ruby_samples_init(void)
{
	if (ruby.rb_postponed_job_preregister != NULL)
		job = ruby.rb_postponed_job_preregister(0, take_waiting, NULL);
}

static bool ask_for_job(void)
{
	if (job != NO_JOB)
		ruby.rb_postponed_job_trigger(job);
	return job != NO_JOB || (ruby.rb_postponed_job_register_one != NULL &&
				 ruby.rb_postponed_job_register_one(0, take_waiting, NULL) != 0);
}

static bool postpone(profile_ref probe, uint64_t weight)
{
	for (size_t i = 0; i < POSTPONED_TIMERS; i++) {
		struct postponed_samples *timer = &this_thread()->postponed[i];

		if (timer->run != LOAD_ACQUIRE(run_number))
			*timer = (struct postponed_samples){.run = LOAD_ACQUIRE(run_number),
							    .probe = probe};
		if (timer->probe != probe)
			continue;
		thread_ignore_begin();

		const bool is_asked = ruby.ruby_native_thread_p() && ask_for_job();

		thread_ignore_end();
		if (is_asked)
			timer->weights[ruby_collector_phase()] += (uint32_t)weight;
		return is_asked;
	}
	return false;
}

bool ruby_take_sample(profile_ref probe, ucontext_t *context, uint64_t weight)
{
	const struct module *module = module_at((uintptr_t)*context_register(context, CPU_PC));
	const bool is_in_interpreter = module == NULL || module == ruby.module || module->is_ours;

	if (!script_is_beneath(context))
		return false;
	if (is_in_interpreter || ruby_collector_is_running())
		return postpone(probe, weight);
	return script_sample(probe, weight);
}

void ruby_forget_samples(void)
{
	FETCH_ADD(run_number, 1);
}
