#include "runtime/ruby/events.h"

#include "record/record.h"
#include "runtime/ruby/api.h"
#include "runtime/ruby/collector.h"

#define FIXED_SLOT_BYTES (5 * WORD_BYTES)

static THREAD_LOCAL ruby_value current_fiber;
static ruby_value new_symbol;
static bool watches_objects, watches_calls;
static THREAD_LOCAL bool hears_calls;
static bool has_ractors;

static void on_object(ruby_value data, struct ruby_trace *trace);

/*
 * Ruby 3.1 crashes if a Ractor starts while any hook on new objects is set, and no version tells
 * such a hook of another Ractor's objects.
 */
static void meet_ractor(void)
{
	if (has_ractors)
		return;
	has_ractors = true;
	record_note(PROFILE_NOTE_MISSING,
		    "the program started a Ractor: no Ruby object is counted from then on, nor any "
		    "method call in a Ractor");
	if (!watches_objects)
		return;
	watches_objects = false;
	ruby.rb_remove_event_hook(on_object);
	script_void_live_figures();
}

static bool is_ractor(const struct ruby_object *object)
{
	return (object->flags & RUBY_TYPE_MASK) == RUBY_DATA && object->class != 0 &&
	       ruby_is_true(ruby.rb_class_inherited_p(object->class, *ruby.rb_cRactor));
}

static size_t slot_size(ruby_value value)
{
	return ruby.rb_gc_obj_slot_size != NULL ? ruby.rb_gc_obj_slot_size(value)
						: FIXED_SLOT_BYTES;
}

static void on_object(ruby_value data, struct ruby_trace *trace)
{
	const struct script_event event = script_event_begin(CALLERS_FRAME());
	const ruby_value value = ruby.rb_tracearg_object(trace);
	const struct ruby_object *object = (const struct ruby_object *)value;

	(void)data;
	if (ruby.rb_tracearg_event_flag(trace) == RUBY_FREE_OBJECT) {
		script_free(&event, value);
	} else {
		script_allocate(&event, object->flags & RUBY_TYPE_MASK, value, slot_size(value));
		if (is_ractor(object))
			meet_ractor();
	}
	script_event_end(&event);
}

static struct script_id method_of(struct ruby_trace *trace)
{
	const struct script_id method = {ruby.rb_tracearg_defined_class(trace),
					 ruby.rb_tracearg_method_id(trace)};

	if (method.second == new_symbol && method.first == ruby_object_of(*ruby.rb_cRactor)->class)
		meet_ractor();
	return method;
}

static void on_method(ruby_value data, struct ruby_trace *trace)
{
	const struct script_event event = script_event_begin(CALLERS_FRAME());
	const uint32_t kind = ruby.rb_tracearg_event_flag(trace);

	(void)data;
	hears_calls = true;
	if (kind == RUBY_FIBER_SWITCH)
		current_fiber = ruby.rb_fiber_current();
	else if (kind == RUBY_CALL || kind == RUBY_C_CALL)
		script_call(&event, method_of(trace), kind == RUBY_CALL, current_fiber);
	else
		script_return(&event, method_of(trace), current_fiber);
	script_event_end(&event);
}

/* Ractor.count is the only public way to ask, and it makes no object. */
static bool ractors_are_running(void)
{
	return ruby.rb_funcallv(*ruby.rb_cRactor, ruby.rb_intern("count"), 0, NULL) !=
	       ruby_from_int(1);
}

void ruby_events_watch(const struct options *options)
{
	const uint32_t returns =
		options->time ? RUBY_RETURN | RUBY_C_RETURN | RUBY_FIBER_SWITCH : 0;

	has_ractors = false;
	new_symbol = ruby.rb_id2sym(ruby.rb_intern("new"));
	if ((options->objects || options->calls) && ractors_are_running())
		meet_ractor();
	watches_objects = options->objects && !has_ractors;
	watches_calls = options->calls;
	if (watches_calls)
		ruby.rb_add_event_hook2(on_method, RUBY_CALL | RUBY_C_CALL | returns, 0,
					RUBY_HOOK_FLAGS);
	if (!watches_objects)
		return;
	script_open_heap("ruby");
	ruby.rb_add_event_hook2(on_object, RUBY_NEW_OBJECT | RUBY_FREE_OBJECT, 0, RUBY_HOOK_FLAGS);
}

/* A stack overflow within any hook can leave Ruby believing that the hook still runs. */
static void check_that_calls_are_heard(void)
{
	hears_calls = false;
	hit_ignore_begin();
	(void)ractors_are_running();
	hit_ignore_end();
	if (!hears_calls)
		record_note(
			PROFILE_NOTE_MISSING,
			"Ruby stopped reporting method calls, as it can after a SystemStackError");
}

void ruby_events_unwatch(void)
{
	if (watches_calls && !has_ractors)
		check_that_calls_are_heard();
	ruby.rb_remove_event_hook(on_method);
	if (watches_objects)
		ruby_collector_settle();
	ruby.rb_remove_event_hook(on_object);
	watches_objects = false;
}
