#include "runtime/ruby/samples.h"

#include "hit/sample.h"
#include "runtime/ruby/collector.h"
#include "runtime/ruby/libruby.h"
#include "thread/ignore.h"

/* --cpu and --wall. */
#define TIMERS 2

/*
 * The interpreter's own code may be halfway through pushing a frame, and the collector may be
 * moving them. A sample that lands there waits until this thread's next safe point.
 */
struct waiting {
	uint32_t run;
	profile_ref probe;
	uint32_t weights[RUBY_COLLECTING]; /* by phase */
};

static THREAD_LOCAL struct waiting waiting[TIMERS];
/* The phase of the waiting sample that is being taken. */
static THREAD_LOCAL enum ruby_pseudo_frame phase_to_show;
static uint32_t run_number = 1;

size_t ruby_read_stack(uintptr_t *frames, int *lines, size_t capacity)
{
	const bool is_collecting = ruby_collector_is_running();
	const enum ruby_pseudo_frame phase = is_collecting ? ruby_collector_phase() : phase_to_show;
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
	for (struct waiting *timer = waiting; timer < waiting + TIMERS; timer++) {
		for (enum ruby_pseudo_frame phase = 0; phase < RUBY_COLLECTING; phase++) {
			const uint32_t weight = EXCHANGE(timer->weights[phase], 0);

			phase_to_show = phase;
			if (weight != 0 && timer->run == LOAD_ACQUIRE(run_number) &&
			    !script_sample(timer->probe, weight))
				hit_sample(timer->probe, NULL, weight);
		}
	}
	phase_to_show = RUBY_NO_FRAME;
	script_complete_names();
}

static bool postpone(profile_ref probe, uint64_t weight)
{
	for (struct waiting *timer = waiting; timer < waiting + TIMERS; timer++) {
		if (timer->run != LOAD_ACQUIRE(run_number))
			*timer = (struct waiting){.run = LOAD_ACQUIRE(run_number), .probe = probe};
		if (timer->probe != probe)
			continue;
		thread_ignore_begin();

		const bool is_asked =
			ruby.ruby_native_thread_p() &&
			ruby.rb_postponed_job_register_one(0, take_waiting, NULL) != 0;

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
