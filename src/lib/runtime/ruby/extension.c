/*
 * The library is also a Ruby extension, which trapprof.rb loads. Its methods run with the
 * interpreter's lock held, as hooks need, and make no objects. They return the C API's results.
 */
#include <trapprof.h>

#include "instrument/instrument.h"
#include "modules/loaded.h"
#include "os/syscall.h"
#include "runtime/ruby/libruby.h"
#include "runtime/ruby/ruby.h"
#include "thread/thread_tls.h"

EXPORTED void Init_libtrapprof(void); /* NOLINT(readability-identifier-naming): Ruby's choice */

static ruby_value start(ruby_value self, ruby_value path, ruby_value options)
{
	const int result =
		trapprof_start(ruby_is_true(path) ? ruby.rb_string_value_cstr(&path) : NULL,
			       ruby.rb_string_value_cstr(&options));

	(void)self;
	if (result == 0)
		ruby_begin_recording();
	return ruby_from_int(result);
}

static ruby_value stop(ruby_value self)
{
	(void)self;
	ruby_end_recording();
	return ruby_from_int(trapprof_stop());
}

static ruby_value error(ruby_value self)
{
	(void)self;
	return ruby.rb_str_new_cstr(trapprof_error());
}

static ruby_value thread_id(ruby_value self)
{
	const uint32_t id = this_thread()->user_thread_id;

	(void)self;
	return ruby_from_int(id != 0 ? (int)id : (int)SYS(gettid));
}

#define FORWARD(name)                                                                              \
	static ruby_value forward_##name(ruby_value self)                                          \
	{                                                                                          \
		(void)self;                                                                        \
		return ruby_from_int(trapprof_##name());                                           \
	}
FORWARD(running)
FORWARD(sample)
FORWARD(pause)
FORWARD(resume)

static bool find_ruby(void)
{
	struct error err;

	if (ruby.module != NULL || !instrument_init(&err))
		return ruby.module != NULL;
	for (size_t i = 0; i < loaded_count(); i++)
		if (ruby_find_api(loaded_get(i)) == RUBY_FOUND)
			return true;
	return false;
}

/* Under an unknown Ruby it defines nothing, and trapprof.rb says so. */
void Init_libtrapprof(void)
{
	static const struct {
		const char *name;
		const void *function;
		int arguments;
	} methods[] = {
		{"native_start", start, 2},           {"native_stop", stop, 0},
		{"native_error", error, 0},           {"native_running", forward_running, 0},
		{"native_sample", forward_sample, 0}, {"native_pause", forward_pause, 0},
		{"native_resume", forward_resume, 0}, {"thread_id", thread_id, 0},
	};

	if (!find_ruby())
		return;
	const ruby_value module = ruby.rb_define_module("Trapprof");

	for (size_t i = 0; i < COUNT_OF(methods); i++)
		ruby.rb_define_singleton_method(module, methods[i].name, methods[i].function,
						methods[i].arguments);
}
