/* What a runtime reports: objects, calls and samples. */
#include "heap/account.h"
#include "hit/calls.h"
#include "hit/periodic.h"
#include "hit/sample.h"
#include "script/script_names.h"
#include "script/script_stack.h"
#include "thread/thread_current.h"
#include "writer/keys.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define SWEEP_AHEAD_BYTES 512

/* The action that frees are counted under. */
static const struct action *collector;
static struct key_table classes[SCRIPT_TYPES];

ALWAYS_INLINE struct script_event begin(struct frame_cursor hook, void *details)
{
	struct script_event event = {.frame = hook, .ticks = session.is_timed ? clock_ticks() : 0};
	enum drop_reason why;
	struct thread_state *thread = thread_enter_current(hook, &why);

	if (LIKELY(thread != NULL)) {
		if (LIKELY(script_state_of(thread, details) != NULL)) {
			event.thread = thread;
			return event;
		}
		thread_leave(thread);
		why = LOAD_ACQUIRE(script_language) != NULL ? DROP_NO_ROOM : DROP_UNWANTED;
	}
	if (why != DROP_UNWANTED)
		session_warn(WARN_LOST_SCRIPT_EVENT);
	return event;
}

ALWAYS_INLINE void end(const struct script_event *event)
{
	if (event->thread == NULL)
		return;
	if (event->ticks != 0)
		(void)calls_discount_entry(&event->thread->clock, event->ticks, tick_clock.general);
	periodic_run_and_leave(event->thread);
}

struct script_event script_event_begin(struct frame_cursor hook, void *details)
{
	return begin(hook, details);
}

void script_event_end(const struct script_event *event)
{
	end(event);
}

ALWAYS_INLINE bool is_recording(const struct script_event *event)
{
	return event->thread != NULL && thread_is_recording(event->thread, event->frame);
}

COLD static void name_action(struct script_state *state, struct script_cache_entry *entry,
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
		session_warn(WARN_LOST_SCRIPT_EVENT);
}

ALWAYS_INLINE const struct action *action_of(struct script_state *state, enum script_id_kind kind,
					     struct script_id id, bool has_frame)
{
	struct script_cache_entry *entry = script_cache(state, kind, id);

	if (UNLIKELY(entry->value == 0))
		name_action(state, entry, has_frame);
	return (const struct action *)entry->value;
}

static node_id node_for(struct thread_state *thread, const struct action *action, size_t skipped)
{
	return action->takes_stack ? script_node(thread, skipped, thread->walker.depth - 1)
				   : PROFILE_ROOT_NO_STACK;
}

/* Until script_mark_collected, which a process that is killed or skips its exit never reaches. */
COLD static void join_heap_with_garbage(struct thread_state *thread)
{
	struct heap *heap = heap_of(thread, RUNTIME_HEAP);

	if (heap != NULL)
		heap->record->flags |= PROFILE_HEAP_HAS_GARBAGE;
}

COLD static profile_ref name_class(struct script_state *state, struct script_cache_entry *entry)
{
	const bool is_final = script_language->name_class(entry->id.first, &state->name);
	size_t length = 0;

	while (state->name.text[length] != '\0')
		length++;

	const profile_ref key = key_of_text(&classes[entry->id.second], state->name.text, length);

	entry->value = is_final ? key : 0;
	return key;
}

ALWAYS_INLINE profile_ref class_key(struct script_state *state, const struct script_object *object)
{
	struct script_cache_entry *entry =
		script_cache(state, SCRIPT_CLASS, (struct script_id){object->class, object->type});

	return LIKELY(entry->value != 0) ? (profile_ref)entry->value : name_class(state, entry);
}

ALWAYS_INLINE void record_object(struct thread_state *thread, const struct script_object *object)
{
	const struct new_block block = {object->address, object->size, 0};
	const struct action *action =
		action_of(thread->script, SCRIPT_TYPE, (struct script_id){object->type, 0}, false);
	struct stack_source source = {.kind = STACK_SKIPPED};

	if (action == NULL)
		return;
	if (UNLIKELY(thread_heap(thread, RUNTIME_HEAP)->heap == NULL))
		join_heap_with_garbage(thread);
	if (allocation_is_drawn(thread, action, block.size)) {
		const struct heap *heap = thread_heap(thread, RUNTIME_HEAP)->heap;

		if (LIKELY(heap != NULL))
			shadow_prefetch(heap->shadow, block.address);
		source.kind = STACK_KNOWN;
		source.node = node_for(thread, action, 0);
		source.node =
			cct_child(&thread->cct, source.node, class_key(thread->script, object));
	}
	(void)record_alloc(thread, action, block, source, ACCOUNT_SLOW);
}

void script_open_collected_heap(const char *name)
{
	struct script_name collector_name;

	script_open_heap(name, false);
	for (size_t i = 0; i < SCRIPT_TYPES; i++)
		key_table_clear(&classes[i]);
	script_name_set(&collector_name, "(collector)");
	collector = script_names_action(&collector_name, RULE_FREE);
}

ALWAYS_INLINE void record_death(struct thread_state *thread, uintptr_t address)
{
	const struct heap *heap = thread_heap(thread, RUNTIME_HEAP)->heap;

	/* A collector sweeps upwards. */
	if (LIKELY(heap != NULL))
		shadow_prefetch(heap->shadow, address + SWEEP_AHEAD_BYTES);
	if (collector != NULL)
		(void)record_free(thread, collector, address, LOAD_ACQUIRE(session.paused) == 0,
				  ACCOUNT_SLOW);
}

void script_object_event(struct frame_cursor hook, script_object_reader *read, void *details)
{
	const struct script_event event = begin(hook, details);
	struct script_object object;

	if (UNLIKELY(event.thread == NULL))
		return;
	if (!read(details, &object))
		record_death(event.thread, object.address);
	else if (is_recording(&event))
		record_object(event.thread, &object);
	end(&event);
}

/* NULL if this process has none. */
static struct profile_heap *heap_record(void)
{
	const struct process_state *process =
		LOAD_ACQUIRE(session.is_on) ? LOAD_ACQUIRE(session_page.process) : NULL;
	struct heap *heap = process != NULL ? LOAD_ACQUIRE(process->heaps[RUNTIME_HEAP]) : NULL;

	return heap != NULL ? heap->record : NULL;
}

void script_void_live_figures(void)
{
	if (heap_record() != NULL)
		heap_record()->flags |= PROFILE_HEAP_LIVE_VOID;
}

void script_mark_collected(void)
{
	if (heap_record() != NULL)
		heap_record()->flags &= ~(uint32_t)PROFILE_HEAP_HAS_GARBAGE;
}

static void remove_calls(struct script_state *state, size_t first, size_t count)
{
	state->pending_count -= count;
	__builtin_memmove(&state->pending[first], &state->pending[first + count],
			  (state->pending_count - first) * sizeof(state->pending[0]));
}

/* Fibers that are never resumed leave their calls open for good. */
static void drop_oldest_calls(struct thread_state *thread)
{
	const size_t half = thread->script->pending_count / 2;

	for (size_t i = 0; i < half; i++)
		thread->actions[thread->script->pending[i].action->index].running--;
	remove_calls(thread->script, 0, half);
}

static void record_method_call(const struct script_event *event, struct script_call call,
			       bool has_frame)
{
	const struct action *action = call.action;
	struct thread_state *thread = event->thread;
	struct script_state *state = thread->script;
	struct stack stack;
	struct hit hit = {.thread = thread,
			  .stack = stack_init(&stack, node_for(thread, action, has_frame), 0)};
	struct profile_calls *counters = record_call(&hit, action, ACCOUNT_SLOW);

	if (!action->is_timed || thread_action(thread, action) == NULL)
		return;
	if (state->pending_count == state->pending_capacity && !script_grow_pending(state)) {
		if (state->pending_count == 0)
			return;
		drop_oldest_calls(thread);
	}
	call.timing =
		calls_start_timing(thread, action, counters, event->ticks, (struct call_cost){0});
	state->pending[state->pending_count] = call;
	SIGNAL_FENCE();
	state->pending_count++;
}

void script_call(const struct script_event *event, struct script_id method, bool has_frame,
		 uintptr_t fiber)
{
	const struct action *action =
		is_recording(event)
			? action_of(event->thread->script, SCRIPT_METHOD, method, has_frame)
			: NULL;

	if (action != NULL)
		record_method_call(
			event,
			(struct script_call){.action = action, .method = method, .fiber = fiber},
			has_frame);
}

static bool find_call(const struct script_state *state, struct script_id method, uintptr_t fiber,
		      size_t *index)
{
	for (*index = state->pending_count; (*index)-- > 0;) {
		const struct script_call *call = &state->pending[*index];

		if (call->fiber == fiber && call->method.second == method.second)
			return true;
	}
	return false;
}

void script_return(const struct script_event *event, struct script_id method, uintptr_t fiber)
{
	struct thread_state *thread = event->thread;
	size_t index;

	if (thread == NULL || !find_call(thread->script, method, fiber, &index))
		return;
	const struct script_call *call = &thread->script->pending[index];

	record_return(thread, call->action, &call->timing, event->ticks, ACCOUNT_SLOW);
	remove_calls(thread->script, index, 1);
}

NOINLINE bool script_sample(profile_ref probe, uint64_t weight)
{
	/* This may be a signal handler, so pass no frame: an entered state is then left alone. */
	const struct frame_cursor frame = CALLERS_FRAME();
	enum drop_reason why;
	struct thread_state *thread =
		LOAD_ACQUIRE(script_language) != NULL
			? thread_enter_slow((struct frame_cursor){0}, frame.return_slot, &why)
			: NULL;
	node_id node = PROFILE_ROOT_WHOLE;

	if (thread == NULL)
		return false;

	const bool is_wanted = thread_is_recording(thread, frame);

	if (is_wanted && script_state_of(thread, NULL) != NULL)
		node = script_node(thread, 0, thread->walker.depth);
	if (node != PROFILE_ROOT_WHOLE)
		record_sample(thread, probe, node, weight);
	periodic_run_and_leave(thread);
	return !is_wanted || node != PROFILE_ROOT_WHOLE;
}
