/* Starts and ends a run. */
#include <sys/auxv.h>

#include "heap/heap.h"
#include "hit/calibrate.h"
#include "hit/probe_state.h"
#include "session/clock.h"
#include "thread/thread_registry.h"
#include "writer/shared_records.h"

#define STOP_WAIT_NS ((uint64_t)200000000)

static void plan_heaps(const struct options *options)
{
	for (size_t i = 0; i < HEAP_LIMIT; i++)
		run.heaps[i] = (struct heap_plan){
			.name = i < options->heap_count ? options->heaps[i].name : ""};
	for (size_t i = 0; i < options->rule_count; i++) {
		const struct rule *rule = &options->rules[i];

		if (rule->kind < RULE_REALLOC || rule->kind > RULE_RESET)
			continue;
		run.heaps[rule->heap].tracks_blocks = !options->heaps[rule->heap].collected;
		run.heaps[rule->heap].has_resets |= rule->kind == RULE_RESET;
	}
}

static bool has_rule(const struct options *options, enum rule_kind kind)
{
	for (size_t i = 0; i < options->rule_count; i++)
		if (options->rules[i].kind == kind)
			return true;
	return false;
}

static void plan_run(const struct options *options)
{
	run.options = options;
	run.is_timed = options->time;
	run.paused = 0;
	run.action_count = 0;
	run.has_within = false;
	run.has_been_within = false;
	run.has_started_at = false;
	run.allocation_sampling = (struct sampling){0};
	if (!options->no_stacks)
		run.allocation_sampling = (struct sampling){options->every > 1 ? options->every : 0,
							    options->sample_bytes};
	plan_heaps(options);
}

bool hit_start(const struct options *options, struct error *err)
{
	if (run.page == NULL)
		run.page = sys_map_wiped_on_fork(sizeof(*run.page));
	if (run.page == NULL || !sites_init() || !targets_prepare_returns())
		return fail(err, "cannot map memory to record in; Linux 4.14 or later is needed");
	/* The kernel puts these bytes above everything that the first thread pushes. */
	stack_memory_note_process(getauxval(AT_RANDOM));
	if (run.options != NULL) {
		sites_forget(0, UINTPTR_MAX);
		heap_forget_all();
	}
	plan_run(options);
	run.page->process = NULL;
	run_renew_token();
	PUBLISH(run.is_on, true);
	if (run.is_timed)
		record_store->header->call_cost_ps = calibrate_clock();
	run.has_within = has_rule(options, RULE_WITHIN);
	if (options->paused || has_rule(options, RULE_START_AT))
		hit_toggle();
	return true;
}

static bool others_are_busy(void)
{
	for (size_t i = 0; i < recorder_count(); i++) {
		const struct recorder *recorder = recorder_at(i);

		if (recorder != NULL && recorder != this_thread.own &&
		    LOAD(recorder->process) == run.page->process && LOAD(recorder->busy) != 0)
			return true;
	}
	return false;
}

void hit_stop(void)
{
	if (!run.is_on)
		return;
	hit_flush();
	PUBLISH(run.is_on, false);
	targets_drop_actions();
	run_renew_token();

	const uint64_t deadline = sys_clock_ns(CLOCK_MONOTONIC) + STOP_WAIT_NS;

	while (others_are_busy() && sys_clock_ns(CLOCK_MONOTONIC) < deadline)
		SYS(sched_yield);
}

void hit_forget_range(uintptr_t start, uintptr_t end)
{
	sites_forget(start, end);
	if (run.page != NULL)
		run_renew_token();
}
