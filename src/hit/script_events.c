/* What a runtime reports: objects, calls and samples. */
#include "hit/allocator.h"
#include "hit/chores.h"
#include "hit/sample.h"
#include "hit/script_names.h"
#include "hit/script_stack.h"
#include "record/record.h"

#include "common/hit_path.h"

/* The action that frees are counted under. */
static const struct action *collector;

/* The recorder, locked and with its script state ready, or NULL. */
ALWAYS_INLINE struct recorder *open_event(struct short_frame frame)
{
	enum absence why;

	/* No script runs within our own calls, unless a stack overflow has jumped out of one. */
	this_thread.ignoring = 0;
	struct recorder *recorder = recorder_get(frame, &why);

	if (UNLIKELY(recorder == NULL)) {
		if (why != ABSENT_UNWANTED)
			run_warn(WARN_LOST_SCRIPT_EVENT);
		return NULL;
	}
	recorder_lock(recorder, frame.slot);
	if (UNLIKELY(script_state_of(recorder) == NULL)) {
		if (LOAD(script_language) != NULL)
			run_warn(WARN_LOST_SCRIPT_EVENT);
		recorder_unlock(recorder);
		return NULL;
	}
	hit_ignore_begin();
	return recorder;
}

ALWAYS_INLINE void close_event(struct recorder *recorder)
{
	hit_ignore_end();
	chores_and_unlock(recorder);
}

static const struct action *action_of(struct script_state *state, enum script_id_kind kind,
				      struct script_id id, bool has_frame)
{
	struct script_cache_entry *entry = script_cache(state, kind, id);
	const struct script_language *language = script_language;

	if (LIKELY(entry->value != 0))
		return (const struct action *)entry->value;
	if (kind == SCRIPT_TYPE) {
		language->name_type(id.first, &state->name);
	} else {
		has_frame = has_frame && language->read_stack(state->frames, state->lines, 1) == 1;
		language->name_method(id, has_frame ? state->frames[0] : 0, &state->name);
	}
	entry->value = (uintptr_t)script_names_action(
		&state->name, kind == SCRIPT_TYPE ? RULE_ALLOC : RULE_CALLS);
	if (entry->value == 0)
		run_warn(WARN_LOST_SCRIPT_EVENT);
	return (const struct action *)entry->value;
}

static struct stack stack_for(struct recorder *recorder, const struct action *action,
			      size_t skipped)
{
	return (struct stack){
		.place = action->takes_stack
				 ? script_place(recorder, skipped, recorder->walker.depth - 1)
				 : tree_root(PROFILE_ROOT_NO_STACK)};
}

static void book_object(struct recorder *recorder, uintptr_t type, struct new_block block)
{
	const struct action *action =
		action_of(recorder->script, SCRIPT_TYPE, (struct script_id){type, 0}, false);
	struct heap *heap = heap_of(recorder, RUNTIME_HEAP);

	if (action == NULL)
		return;
	if (heap == NULL) {
		action_tally(action->record, ABSENT_NO_ROOM, block.size);
	} else if (allocator_samples(recorder, action, block.size)) {
		struct stack stack = stack_for(recorder, action, 0);

		allocator_book(recorder, action, heap, &stack, block);
	} else {
		allocator_book(recorder, action, heap, NULL, block);
	}
}

void script_open_heap(const char *name)
{
	run.heaps[RUNTIME_HEAP] = (struct heap_plan){.name = name, .tracks_blocks = true};
	collector = script_names_action(&(struct script_name){"(collector)", "", 0}, RULE_FREE);
}

NOINLINE void script_allocate(uintptr_t type, uintptr_t address, size_t size)
{
	const struct short_frame frame = CALLERS_FRAME();
	struct recorder *recorder = LOAD(run.paused) == 0 ? open_event(frame) : NULL;

	if (recorder == NULL)
		return;
	if (open_calls_allow(recorder, frame))
		book_object(recorder, type, (struct new_block){address, size, 0});
	close_event(recorder);
}

NOINLINE void script_free(uintptr_t address)
{
	const struct short_frame frame = CALLERS_FRAME();
	enum absence why;
	struct recorder *recorder = recorder_get(frame, &why);

	if (UNLIKELY(recorder == NULL)) {
		action_lose_free(why);
		return;
	}
	recorder_lock(recorder, frame.slot);

	if (LOAD(script_language) != NULL && collector != NULL)
		allocator_free(recorder, collector, address, LOAD(run.paused) == 0);
	recorder_unlock(recorder);
}

void script_void_live_figures(void)
{
	const struct process *process = LOAD(run.is_on) ? LOAD(run.page->process) : NULL;
	struct heap *heap = process != NULL ? LOAD(process->heaps[RUNTIME_HEAP]) : NULL;

	if (heap != NULL)
		heap->record->flags |= PROFILE_HEAP_LIVE_VOID;
}

static void remove_calls(struct script_state *state, size_t first, size_t count)
{
	state->open_count -= count;
	__builtin_memmove(&state->open_calls[first], &state->open_calls[first + count],
			  (state->open_count - first) * sizeof(state->open_calls[0]));
}

/* Fibers that are never resumed leave their calls open for good. */
static void drop_oldest_calls(struct recorder *recorder)
{
	for (size_t i = 0; i < SCRIPT_OPEN_CALLS / 2; i++)
		recorder->actions[recorder->script->open_calls[i].action->index].running--;
	remove_calls(recorder->script, 0, SCRIPT_OPEN_CALLS / 2);
}

static void book_call(struct entry *entry, struct script_call call, bool has_frame)
{
	const struct action *action = call.action;
	struct recorder *recorder = entry->recorder;
	struct script_state *state = recorder->script;
	struct stack stack = stack_for(recorder, action, has_frame);

	entry->stack = &stack;

	struct profile_calls *counters = calls_count(entry, action);

	if (!action->is_timed || recorder_action(recorder, action) == NULL)
		return;
	if (state->open_count == SCRIPT_OPEN_CALLS)
		drop_oldest_calls(recorder);
	call.timing = calls_start_timing(entry, action, counters);
	state->open_calls[state->open_count++] = call;
}

NOINLINE void script_call(struct script_id method, bool has_frame, uintptr_t fiber)
{
	struct entry entry = {.frame = CALLERS_FRAME(), .ticks = run.is_timed ? clock_ticks() : 0};

	entry.recorder = LOAD(run.paused) == 0 ? open_event(entry.frame) : NULL;
	if (entry.recorder == NULL)
		return;
	const struct action *action =
		open_calls_allow(entry.recorder, entry.frame)
			? action_of(entry.recorder->script, SCRIPT_METHOD, method, has_frame)
			: NULL;

	if (action != NULL)
		book_call(&entry,
			  (struct script_call){.action = action, .method = method, .fiber = fiber},
			  has_frame);
	if (entry.ticks != 0)
		entry.recorder->clock.overhead +=
			clock_ticks() - entry.ticks + tick_clock.inner_cost;
	close_event(entry.recorder);
}

/* A thread's first fiber is unknown until it is switched back to, so 0 may be any. */
static bool find_call(const struct script_state *state, struct script_id method, uintptr_t fiber,
		      size_t *index)
{
	for (*index = state->open_count; (*index)-- > 0;) {
		const struct script_call *call = &state->open_calls[*index];

		if (call->fiber == fiber && call->method.second == method.second)
			return true;
	}
	return fiber != 0 && find_call(state, method, 0, index);
}

NOINLINE void script_return(struct script_id method, uintptr_t fiber)
{
	const uint64_t ticks = clock_ticks();
	struct recorder *recorder = open_event(CALLERS_FRAME());
	size_t index;

	if (recorder == NULL)
		return;
	if (find_call(recorder->script, method, fiber, &index)) {
		const struct script_call *call = &recorder->script->open_calls[index];

		calls_end_timed(recorder, call->action, &call->timing, ticks);
		remove_calls(recorder->script, index, 1);
	}
	recorder->clock.overhead += clock_ticks() - ticks + tick_clock.outer_cost;
	close_event(recorder);
}

NOINLINE bool script_sample(profile_ref probe, uint64_t weight)
{
	/* This may be a signal handler, so no busy recorder is ever taken over. */
	const struct short_frame frame = CALLERS_FRAME();
	enum absence why;
	struct recorder *recorder =
		LOAD(script_language) != NULL ? recorder_get((struct short_frame){0}, &why) : NULL;
	struct place place = tree_root(PROFILE_ROOT_WHOLE);

	if (recorder == NULL)
		return false;
	recorder_lock(recorder, frame.slot);
	hit_ignore_begin();

	const bool is_wanted = open_calls_allow(recorder, frame);

	if (is_wanted && script_state_of(recorder) != NULL)
		place = script_place(recorder, 0, recorder->walker.depth);
	if (place.node != PROFILE_ROOT_WHOLE)
		sample_book(recorder, probe, place, weight);
	close_event(recorder);
	return !is_wanted || place.node != PROFILE_ROOT_WHOLE;
}
