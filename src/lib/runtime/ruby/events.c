#include "runtime/ruby/events.h"

#include "runtime/ruby/collector.h"
#include "runtime/ruby/frames.h"
#include "thread/ignore.h"
#include "writer/shared_records.h"

#define FIXED_SLOT_BYTES (5 * WORD_BYTES)

static bool watches_objects, watches_calls;
static bool hears_calls;

static size_t slot_size(ruby_value value)
{
	return ruby.rb_gc_obj_slot_size != NULL ? ruby.rb_gc_obj_slot_size(value)
						: FIXED_SLOT_BYTES;
}

static bool read_object(void *trace, struct script_object *object)
{
	object->address = ruby.rb_tracearg_object(trace);
	if (ruby.rb_tracearg_event_flag(trace) == RUBY_FREE_OBJECT)
		return false;

	const struct ruby_object *head = (const struct ruby_object *)object->address;

	object->type = head->flags & RUBY_TYPE_MASK;
	/* An internal object keeps something else in that word. */
	object->class = object->type < RUBY_INTERNAL ? head->class : RUBY_INTERNAL;
	object->size = slot_size(object->address);
	return true;
}

static void on_object(ruby_value data, struct ruby_trace *trace)
{
	(void)data;
	script_object_event(CALLERS_FRAME(), read_object, trace);
}

static struct script_id method_of(struct ruby_trace *trace)
{
	return (struct script_id){ruby.rb_tracearg_defined_class(trace),
				  ruby.rb_tracearg_method_id(trace)};
}

static void on_method(ruby_value data, struct ruby_trace *trace)
{
	const struct script_event event = script_event_begin(CALLERS_FRAME(), trace);
	const uint32_t kind = ruby.rb_tracearg_event_flag(trace);

	(void)data;
	hears_calls = true;
	if (kind == RUBY_CALL || kind == RUBY_C_CALL)
		script_call(&event, method_of(trace), kind == RUBY_CALL, ruby_fiber_of(trace));
	else
		script_return(&event, method_of(trace), ruby_fiber_of(trace));
	script_event_end(&event);
}

void ruby_events_watch(const struct options *options)
{
	const uint32_t returns = options->time ? RUBY_RETURN | RUBY_C_RETURN : 0;

	watches_objects = options->objects;
	watches_calls = options->calls;
	if (watches_calls)
		ruby.rb_add_event_hook2(on_method, RUBY_CALL | RUBY_C_CALL | returns, 0,
					RUBY_HOOK_FLAGS);
	if (!watches_objects)
		return;
	script_open_collected_heap("ruby");
	ruby.rb_add_event_hook2(on_object, RUBY_NEW_OBJECT | RUBY_FREE_OBJECT, 0, RUBY_HOOK_FLAGS);
}

/* A stack overflow within any hook can leave Ruby believing that the hook still runs. */
static void check_that_calls_are_heard(void)
{
	hears_calls = false;
	thread_ignore_begin();
	(void)ruby_call(ruby_from_int(0), "itself");
	thread_ignore_end();
	if (!hears_calls)
		record_note(
			PROFILE_NOTE_MISSING,
			"Ruby stopped reporting method calls, as it can after a SystemStackError");
}

void ruby_events_finish(void)
{
	if (watches_calls)
		check_that_calls_are_heard();
	ruby.rb_remove_event_hook(on_method);
	if (watches_objects)
		ruby_collector_settle();
}

void ruby_events_unwatch(void)
{
	ruby.rb_remove_event_hook(on_method);
	ruby.rb_remove_event_hook(on_object);
}
