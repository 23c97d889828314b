#include "runtime/ruby/ractors.h"

#include "runtime/ruby/libruby.h"

static void (*listener)(void);
static bool is_watching;
static bool has_seen_one;

static ruby_value symbol(const char *name)
{
	return ruby.rb_id2sym(ruby.rb_intern(name));
}

static void on_new(ruby_value tracepoint, void *unused)
{
	(void)tracepoint;
	(void)unused;
	has_seen_one = true;
	listener();
}

/* A TracePoint on this one method costs the rest of the program nothing. */
static ruby_value trace_new(ruby_value unused)
{
	const ruby_value tracepoint = ruby.rb_tracepoint_new(0, RUBY_CALL, on_new, NULL);
	const ruby_value keywords = ruby.rb_hash_new();

	ruby.rb_gc_register_mark_object(tracepoint);
	ruby.rb_hash_aset(keywords, symbol("target"),
			  ruby.rb_obj_method(*ruby.rb_cRactor, symbol("new")));
	ruby.rb_funcallv_kw(tracepoint, ruby.rb_intern("enable"), 1, &keywords, true);
	has_seen_one = ruby_call(*ruby.rb_cRactor, "count") != ruby_from_int(1);
	is_watching = true;
	return unused;
}

bool ruby_ractors_watch(void (*before_ractor)(void))
{
	listener = before_ractor;
	if (!is_watching)
		(void)ruby_try(trace_new, 0);
	return is_watching && !has_seen_one;
}
