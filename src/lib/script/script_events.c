/* What a runtime reports: objects, calls and samples. */
#include "heap/account.h"
#include "hit/periodic.h"
#include "hit/sample.h"
#include "script/script_names.h"
#include "script/script_stack.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define SWEEP_AHEAD_BYTES 512

/* The action that frees are counted under. */
static const struct action *collector;

ALWAYS_INLINE struct script_event begin(struct short_frame hook, void *details)
{
	struct script_event event = {.frame = hook, .ticks = run.is_timed ? clock_ticks() : 0};
	enum absence why;
	struct recorder *recorder = recorder_get(hook, &why);

	if (LIKELY(recorder != NULL)) {
		recorder_lock(recorder, hook.slot);
		if (LIKELY(script_state_of(recorder, details) != NULL)) {
			event.recorder = recorder;
			return event;
		}
		recorder_unlock(recorder);
		why = LOAD(script_language) != NULL ? ABSENT_NO_ROOM : ABSENT_UNWANTED;
	}
	if (why != ABSENT_UNWANTED)
		run_warn(WARN_LOST_SCRIPT_EVENT);
	return event;
}

ALWAYS_INLINE void end(const struct script_event *event)
{
	if (event->recorder == NULL)
		return;
	if (event->ticks != 0)
		(void)calls_discount_entry(&event->recorder->clock, event->ticks);
	chores_and_unlock(event->recorder);
}

struct script_event script_event_begin(struct short_frame hook, void *details)
{
	return begin(hook, details);
}

void script_event_end(const struct script_event *event)
{
	end(event);
}

ALWAYS_INLINE bool is_recording(const struct script_event *event)
{
	return event->recorder != NULL && open_calls_allow(event->recorder, event->frame);
}

RARE static void name_action(struct script_state *state, struct script_cache_entry *entry,
			     bool has_frame)
{
	const struct script_language *language = script_language;
	const enum script_id_kind kind = entry->kind;
	const struct script_id id = entry->id;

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
}

ALWAYS_INLINE const struct action *action_of(struct script_state *state, enum script_id_kind kind,
					     struct script_id id, bool has_frame)
{
	struct script_cache_entry *entry = script_cache(state, kind, id);

	if (UNLIKELY(entry->value == 0))
		name_action(state, entry, has_frame);
	return (const struct action *)entry->value;
}

static struct stack stack_for(struct recorder *recorder, const struct action *action,
			      size_t skipped)
{
	return (struct stack){
		.place = action->takes_stack
				 ? script_place(recorder, skipped, recorder->walker.depth - 1)
				 : PROFILE_ROOT_NO_STACK};
}

ALWAYS_INLINE void book_object(struct recorder *recorder, uintptr_t type, struct new_block block)
{
	const struct action *action =
		action_of(recorder->script, SCRIPT_TYPE, (struct script_id){type, 0}, false);
	struct heap *heap = heap_of(recorder, RUNTIME_HEAP);

	if (action == NULL)
		return;
	if (heap == NULL) {
		action_tally(action->record, ABSENT_NO_ROOM, block.size);
	} else if (allocator_samples(recorder, action, block.size)) {
		blocks_prefetch(heap->blocks, block.address);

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

ALWAYS_INLINE void book_death(struct recorder *recorder, uintptr_t address)
{
	const struct heap *heap = recorder->heaps[RUNTIME_HEAP].heap;

	/* A collector sweeps upwards. */
	if (LIKELY(heap != NULL))
		blocks_prefetch(heap->blocks, address + SWEEP_AHEAD_BYTES);
	if (collector != NULL)
		allocator_free(recorder, collector, address, LOAD(run.paused) == 0);
}

void script_object_event(struct short_frame hook, script_object_reader *read, void *details)
{
	const struct script_event event = begin(hook, details);
	struct script_object object;

	if (UNLIKELY(event.recorder == NULL))
		return;
	if (!read(details, &object))
		book_death(event.recorder, object.address);
	else if (is_recording(&event))
		book_object(event.recorder, object.type,
			    (struct new_block){object.address, object.size, 0});
	end(&event);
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

static void book_call(const struct script_event *event, struct script_call call, bool has_frame)
{
	const struct action *action = call.action;
	struct recorder *recorder = event->recorder;
	struct script_state *state = recorder->script;
	struct stack stack = stack_for(recorder, action, has_frame);
	struct entry entry = {.recorder = recorder, .stack = &stack};
	struct profile_calls *counters = calls_count(&entry, action);

	if (!action->is_timed || recorder_action(recorder, action) == NULL)
		return;
	if (state->open_count == SCRIPT_OPEN_CALLS)
		drop_oldest_calls(recorder);
	call.timing = calls_start_timing(recorder, action, counters, event->ticks);
	state->open_calls[state->open_count] = call;
	SIGNAL_FENCE();
	state->open_count++;
}

void script_call(const struct script_event *event, struct script_id method, bool has_frame,
		 uintptr_t fiber)
{
	const struct action *action =
		is_recording(event)
			? action_of(event->recorder->script, SCRIPT_METHOD, method, has_frame)
			: NULL;

	if (action != NULL)
		book_call(event,
			  (struct script_call){.action = action, .method = method, .fiber = fiber},
			  has_frame);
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

void script_return(const struct script_event *event, struct script_id method, uintptr_t fiber)
{
	struct recorder *recorder = event->recorder;
	size_t index;

	if (recorder == NULL || !find_call(recorder->script, method, fiber, &index))
		return;
	const struct script_call *call = &recorder->script->open_calls[index];

	calls_end_timed(recorder, call->action, &call->timing, event->ticks);
	remove_calls(recorder->script, index, 1);
}

NOINLINE bool script_sample(profile_ref probe, uint64_t weight)
{
	/* This may be a signal handler, so no busy recorder is ever taken over. */
	const struct short_frame frame = CALLERS_FRAME();
	enum absence why;
	struct recorder *recorder =
		LOAD(script_language) != NULL ? recorder_get((struct short_frame){0}, &why) : NULL;
	tree_place place = PROFILE_ROOT_WHOLE;

	if (recorder == NULL)
		return false;
	recorder_lock(recorder, frame.slot);

	const bool is_wanted = open_calls_allow(recorder, frame);

	if (is_wanted && script_state_of(recorder, NULL) != NULL)
		place = script_place(recorder, 0, recorder->walker.depth);
	if (place != PROFILE_ROOT_WHOLE)
		sample_book(recorder, probe, place, weight);
	chores_and_unlock(recorder);
	return !is_wanted || place != PROFILE_ROOT_WHOLE;
}
