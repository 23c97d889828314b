#include "runtime/ruby/events.h"

#include "record/record.h"
#include "runtime/ruby/api.h"
#include "runtime/ruby/collector.h"

#define FIXED_SLOT_BYTES (5 * WORD_BYTES)

static THREAD_LOCAL ruby_value current_fiber;
static ruby_value new_symbol;
static bool watches_objects;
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

static void on_object(ruby_value data, struct ruby_trace *trace)
{
	(void)data;
	/* The program's rules may have put probes on these very functions. */
	hit_ignore_begin();

	const ruby_value value = ruby.rb_tracearg_object(trace);
	const struct ruby_object *object = ruby_object_of(value);
	const bool is_new = ruby.rb_tracearg_event_flag(trace) == RUBY_NEW_OBJECT;
	const size_t size = is_new && ruby.rb_gc_obj_slot_size != NULL
				    ? ruby.rb_gc_obj_slot_size(value)
				    : FIXED_SLOT_BYTES;

	if (is_new && is_ractor(object))
		meet_ractor();
	hit_ignore_end();
	if (is_new)
		script_allocate(object->flags & RUBY_TYPE_MASK, value, size);
	else
		script_free(value);
}

static void on_method(ruby_value data, struct ruby_trace *trace)
{
	struct script_id method = {0};

	(void)data;
	hit_ignore_begin();

	const uint32_t event = ruby.rb_tracearg_event_flag(trace);

	if (event == RUBY_FIBER_SWITCH)
		current_fiber = ruby.rb_fiber_current();
	else
		method = (struct script_id){ruby.rb_tracearg_defined_class(trace),
					    ruby.rb_tracearg_method_id(trace)};
	if (method.first == ruby_object_of(*ruby.rb_cRactor)->class && method.second == new_symbol)
		meet_ractor();
	hit_ignore_end();
	if (event & (RUBY_CALL | RUBY_C_CALL))
		script_call(method, event == RUBY_CALL, current_fiber);
	else if (event & (RUBY_RETURN | RUBY_C_RETURN))
		script_return(method, current_fiber);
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
	if (options->calls)
		ruby.rb_add_event_hook2(on_method, RUBY_CALL | RUBY_C_CALL | returns, 0,
					RUBY_HOOK_FLAGS);
	if (!watches_objects)
		return;
	script_open_heap("ruby");
	ruby.rb_add_event_hook2(on_object, RUBY_NEW_OBJECT | RUBY_FREE_OBJECT, 0, RUBY_HOOK_FLAGS);
}

void ruby_events_unwatch(void)
{
	ruby.rb_remove_event_hook(on_method);
	if (watches_objects)
		ruby_collector_settle();
	ruby.rb_remove_event_hook(on_object);
	watches_objects = false;
}
