#include "runtime/ruby/ruby.h"

#include <stdio.h>
#include <string.h>

#include "instrument/instrument.h"
#include "modules/loaded.h"
#include "runtime/ruby/collector.h"
#include "runtime/ruby/events.h"
#include "runtime/ruby/frames.h"
#include "runtime/ruby/libruby.h"
#include "runtime/ruby/ractors.h"
#include "runtime/ruby/ruby_threads.h"
#include "runtime/ruby/samples.h"
#include "sampler/timer.h"
#include "thread/ignore.h"
#include "writer/shared_records.h"

static struct script_language language = {
	.generation = &ruby_generation,
	.read_stack = ruby_read_stack,
	.read_stack_in_hook = ruby_frames_read,
	.name_frame = ruby_name_frame,
	.name_provisionally = ruby_name_provisionally,
	.name_method = ruby_name_method,
	.name_type = ruby_name_type,
	.name_class = ruby_name_class,
};

/* The session's options, or NULL. */
static const struct options *wanted;
static bool has_hooks;

static void leave_language(void)
{
	timer_set_sample_handler(NULL);
	ruby_forget_samples();
	script_set_language(NULL);
}

static void remove_hooks(void)
{
	has_hooks = false;
	ruby_events_unwatch();
	ruby_threads_unwatch();
	timer_set_sample_handler(NULL);
	script_complete_names();
	leave_language();
	ruby_collector_unwatch();
}

void ruby_end_recording(void)
{
	if (!has_hooks)
		return;
	ruby_events_finish();
	remove_hooks();
}

static void note_ractor(void)
{
	record_note(PROFILE_NOTE_MISSING,
		    "the program started a Ractor: from then on no Ruby object or "
		    "method is recorded, and stacks are native");
}

static void before_ractor(void)
{
	if (!has_hooks)
		return;
	thread_ignore_begin();
	note_ractor();
	script_void_live_figures();
	remove_hooks();
	thread_ignore_end();
}

static void on_script_end(ruby_value unused)
{
	(void)unused;
	ruby_end_recording();
}

static void add_hooks(void)
{
	static bool awaits_end;

	if (language.loop.end == 0 && !ruby_find_loop(&language.loop.start, &language.loop.end))
		record_note(
			PROFILE_NOTE_WARNING,
			"this Ruby's bytecode loop was not found: native hits and timer samples "
			"have native stacks alone");
	/* Handlers run newest first, so the script's own at_exit blocks are recorded. */
	if (!awaits_end)
		ruby.rb_set_end_proc(on_script_end, 0);
	awaits_end = true;
	ruby_names_init();
	ruby_frames_init(wanted->check_stacks);
	has_hooks = true;
	script_set_language(&language);
	ruby_collector_watch();
	ruby_threads_watch();
	ruby_samples_init();
	timer_set_sample_handler(ruby_take_sample);
	ruby_events_watch(wanted);
}

void ruby_begin_recording(void)
{
	if (wanted == NULL)
		return;
	thread_ignore_begin();
	/* Left by a session that was stopped from C, where no hook can be removed. */
	if (has_hooks)
		remove_hooks();
	if (ruby_ractors_watch(before_ractor))
		add_hooks();
	else
		note_ractor();
	thread_ignore_end();
}

static void on_script_start(const struct registers *at_entry)
{
	(void)at_entry;
	if (!has_hooks)
		ruby_begin_recording();
}

static void warn_of_version(void)
{
	char message[160];

	(void)snprintf(
		message, sizeof(message),
		"this Ruby (%d.%d) is not one of 3.1 to 4.0 as we know them: it gets a native "
		"profile, as with --runtime=none",
		ruby.major, ruby.minor);
	record_note(PROFILE_NOTE_WARNING, message);
}

static bool start(const struct module *module, const struct options *options)
{
	/* A program that loads Ruby itself never calls ruby_run_node. */
	const enum ruby_presence presence =
		module->has_not_run || options->runtime == RUNTIME_PYTHON ? RUBY_ABSENT
									  : ruby_find_api(module);

	if (presence == RUBY_UNKNOWN)
		warn_of_version();
	if (presence != RUBY_FOUND)
		return false;
	wanted = options;
	language.collections = ruby.rb_gc_count;
	language.module = module;
	/* If threads forbid the patch, the script is running already, and trapprof.rb begins. */
	(void)instrument_hook(module, "ruby_run_node", on_script_start);
	return true;
}

static void stop(void)
{
	wanted = NULL;
	leave_language();
}

static bool is_the_program(void)
{
	for (size_t i = 0; i < loaded_count(); i++) {
		const struct module *module = loaded_get(i);
		const char *slash = strrchr(module->path, '/');

		if (module->is_executable)
			return module == ruby.module ||
			       (slash != NULL && strncmp(slash, "/ruby", strlen("/ruby")) == 0);
	}
	return false;
}

static bool needs_no_patch(void)
{
	return true;
}

const struct runtime ruby_runtime = {start, stop, needs_no_patch, is_the_program};
