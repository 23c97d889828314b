#include "runtime/ruby/ruby_threads.h"

#include <string.h>

#include "runtime/ruby/libruby.h"
#include "script/script_state.h"
#include "script/user_threads.h"
#include "thread/ignore.h"
#include "thread/thread_registry.h"
#include "thread/thread_tls.h"
#include "writer/shared_records.h"

/* Set once threads are known to share native ones. It stays, since they may be parked with it. */
static bool follows_scheduler;
static int state_key, id_key;
static ruby_value main_thread;

/* Ruby calls this without its lock, in the native thread that the event concerns. */
static void on_scheduler_event(uint32_t event, const ruby_value *thread, void *unused)
{
	(void)unused;
	if (*thread == main_thread)
		return;
	uint32_t id = (uint32_t)(uintptr_t)ruby.rb_internal_thread_specific_get(*thread, id_key);
	struct thread_state *parked = ruby.rb_internal_thread_specific_get(*thread, state_key);

	if (id == 0) {
		id = user_thread_new_id();
		ruby.rb_internal_thread_specific_set(*thread, id_key, (void *)(uintptr_t)id);
	}
	if (event != RUBY_THREAD_RESUMED && this_thread()->user_thread_id == id)
		parked = user_thread_suspend();
	ruby.rb_internal_thread_specific_set(*thread, state_key,
					     event == RUBY_THREAD_SUSPENDED ? parked : NULL);
	if (event == RUBY_THREAD_RESUMED && this_thread()->user_thread_id != id)
		user_thread_resume(id, parked);
	else if (event == RUBY_THREAD_EXITED)
		user_thread_end(parked);
}

/* Ruby passes a thread's name on to the kernel only if it has a native thread to itself. */
static ruby_value copy_name(ruby_value thread)
{
	ruby_value name = ruby_call(thread, "name");

	if (thread != main_thread && ruby_has_type(name, RUBY_STRING))
		user_thread_name(thread == ruby.rb_thread_current()
					 ? this_thread()->own
					 : ruby.rb_internal_thread_specific_get(thread, state_key),
				 ruby.rb_string_value_ptr(&name));
	return 0;
}

static ruby_value copy_all_names(ruby_value unused)
{
	const ruby_value threads = ruby_call(*ruby.rb_cThread, "list");

	for (long i = 0; ruby_is_true(ruby.rb_ary_entry(threads, i)); i++)
		(void)copy_name(ruby.rb_ary_entry(threads, i));
	return unused;
}

static bool has_run_ruby(const struct thread_state *thread)
{
	return thread != NULL && thread->script != NULL &&
	       thread->script->reuse_count == thread->reuse_count;
}

/* A thread that ends by an exception has no event for it, so the next one's start counts too. */
static void on_thread_event(ruby_value data, struct ruby_trace *trace)
{
	const bool is_ending = ruby.rb_tracearg_event_flag(trace) == RUBY_THREAD_END;

	(void)data;
	if (this_thread()->user_thread_id != 0) {
		if (is_ending)
			(void)ruby_try(copy_name, ruby.rb_thread_current());
		return;
	}
	if (is_ending)
		thread_refresh_name();
	if (has_run_ruby(this_thread()->own))
		user_thread_start_anew();
}

static ruby_value follow_scheduler_if_shared(ruby_value unused)
{
	ruby_value description =
		ruby.rb_const_get(*ruby.rb_cThread, ruby.rb_intern("RUBY_DESCRIPTION"));

	if (strstr(ruby.rb_string_value_ptr(&description), "+MN") == NULL)
		return unused;
	main_thread = ruby.rb_thread_main();
	state_key = ruby.rb_internal_thread_specific_key_create();
	id_key = ruby.rb_internal_thread_specific_key_create();
	(void)ruby.rb_internal_thread_add_event_hook(
		on_scheduler_event,
		RUBY_THREAD_RESUMED | RUBY_THREAD_SUSPENDED | RUBY_THREAD_EXITED, NULL);
	follows_scheduler = true;
	return unused;
}

void ruby_threads_watch(void)
{
	if (!follows_scheduler && ruby.rb_internal_thread_specific_key_create != NULL &&
	    !ruby_try(follow_scheduler_if_shared, 0))
		record_note(PROFILE_NOTE_WARNING, "Ruby's threads share native ones, and cannot be "
						  "told apart: they get each other's figures");
	/* This thread was resumed before the hook was there. */
	if (follows_scheduler)
		on_scheduler_event(RUBY_THREAD_RESUMED, &(ruby_value){ruby.rb_thread_current()},
				   NULL);
	ruby.rb_add_event_hook2(on_thread_event, RUBY_THREAD_BEGIN | RUBY_THREAD_END, 0,
				RUBY_HOOK_FLAGS);
}

void ruby_threads_unwatch(void)
{
	ruby.rb_remove_event_hook(on_thread_event);
	if (follows_scheduler)
		(void)ruby_try(copy_all_names, 0);
}
