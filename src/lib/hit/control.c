#include "hit/control.h"

#include "heap/heap.h"
#include "hit/calibrate.h"
#include "hit/periodic.h"
#include "hit/probe_state.h"
#include "modules/host_program.h"
#include "os/syscall.h"
#include "os/vm.h"
#include "session/clock.h"
#include "session/session.h"
#include "thread/thread_registry.h"
#include "thread/thread_tls.h"
#include "writer/shared_records.h"
#include <string.h>

#define STOP_WAIT_NS ((uint64_t)200000000)
/* thread_enter has no barrier. Its store is visible to other processors long before this. */
#define STORE_DELAY_NS 50000U

static void plan_heaps(const struct options *options)
{
	for (size_t i = 0; i < HEAP_LIMIT; i++) {
		const char *name = i < options->heap_count ? options->heaps[i].name : "";
		const bool is_standard = strcmp(name, "malloc") == 0;

		/* hit_add_action clears the last at the first allocator that is not glibc's. */
		session.heaps[i] = (struct heap_plan){
			.name = name,
			.is_standard = is_standard,
			.is_widely_spaced = is_standard && WORD_BYTES == 8,
		};
		if (is_standard)
			session.standard_heap = (uint8_t)i;
	}
	for (size_t i = 0; i < options->rule_count; i++) {
		const struct rule *rule = &options->rules[i];

		if (!rule_frees(rule->kind))
			continue;
		session.heaps[rule->heap].tracks_blocks = !options->heaps[rule->heap].collected;
		session.heaps[rule->heap].has_resets |= rule->kind == RULE_RESET;
	}
}

static void plan_session(const struct options *options)
{
	session.options = options;
	session.number++;
	session.is_timed = options->time;
	session.times_by_counter = false;
	session.skips_allocators = false;
	session.paused = 0;
	session.action_count = 0;
	session.owner_count = 0;
	session.standard_slots = 0;
	session.has_within = false;
	session.has_been_within = false;
	session.has_started_at = false;
	session.allocation_sampling = (struct sampling){0};
	if (!options->no_stacks)
		session.allocation_sampling = (struct sampling){
			options->every > 1 ? options->every : 0, options->sample_bytes};
	plan_heaps(options);
}

static bool some_rule_uses_time(const struct options *options)
{
	for (size_t i = 0; i < options->rule_count; i++)
		if (options->rules[i].uses & OPERAND_BIT(OPERAND_TIME))
			return true;
	return false;
}

/* Whether some thread, the caller included, may be in a hit of the latest session. */
static bool is_any_entered(bool with_caller)
{
	for (size_t i = 0; i < thread_registry_count(); i++) {
		const struct thread_state *thread = thread_registry_at(i);

		if (thread != NULL && (with_caller || thread != this_thread()->own) &&
		    LOAD_ACQUIRE(thread->process) == session_page.process &&
		    LOAD_ACQUIRE(thread->entered_at) != 0)
			return true;
	}
	return false;
}

/* Frees what the last session but SESSIONS_KEPT had. If a hit is still at work, that is leaked. */
static void retire_session(void)
{
	static struct shared_arena retired[SESSIONS_KEPT];
	struct shared_arena *oldest = &retired[session.number % SESSIONS_KEPT];
	const bool is_idle = !is_any_entered(true);

	frame_cache_forget(0, UINTPTR_MAX);
	heap_forget_all(is_idle);
	/* The next session's structs may come to lie where a thread remembers older ones. */
	for (size_t i = 0; is_idle && i < thread_registry_count(); i++)
		if (thread_registry_at(i) != NULL)
			thread_detach(thread_registry_at(i));
	shared_arena_deinit(oldest);
	*oldest = is_idle ? session.memory : (struct shared_arena){0};
	session.memory = (struct shared_arena){0};
	session.was_last_idle = is_idle;
}

bool hit_start(const struct options *options, struct error *err)
{
	if (!vm_wipe_on_fork(&session_page, sizeof(session_page)) || !frame_cache_init() ||
	    !probe_state_prepare_returns())
		return fail(err, "cannot map memory to record in; Linux 4.14 or later is needed");
	/* The kernel puts these bytes above everything that the first thread pushes. */
	stack_memory_note_process(getauxval(AT_RANDOM));
	if (session.options != NULL)
		retire_session();
	plan_session(options);
	session_page.process = NULL;
	session_bump_generation();
	STORE_RELEASE(session.is_on, true);
	if (session.is_timed)
		record_store->header->call_cost_ps = calibrate_clock();
	else if (options->lifetimes || some_rule_uses_time(options))
		(void)calibrate_clock();
	session.has_within = options_have_rule(options, RULE_WITHIN);
	if (options->paused || options_have_rule(options, RULE_START_AT))
		session_begin_paused();
	return true;
}

void hit_stop(void)
{
	if (!session.is_on)
		return;
	hit_flush();
	STORE_RELEASE(session.is_on, false);
	probe_state_drop_actions();
	session_bump_generation();

	const uint64_t stopped_ns = sys_clock_ns(CLOCK_MONOTONIC);

	for (uint64_t waited = 0;
	     waited < STOP_WAIT_NS && (waited < STORE_DELAY_NS || is_any_entered(false));
	     waited = sys_clock_ns(CLOCK_MONOTONIC) - stopped_ns)
		SYS(sched_yield);
	if (!is_any_entered(true))
		heap_forget_all(true);
}

void hit_forget_range(uintptr_t start, uintptr_t end)
{
	frame_cache_forget(start, end);
	session_bump_generation();
	probe_state_forget_range(start, end);
}
