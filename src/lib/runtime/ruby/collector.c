#include "runtime/ruby/collector.h"

#include "runtime/ruby/libruby.h"
#include "thread/ignore.h"
#include "thread/thread_tls.h"
#include "writer/shared_records.h"

uint32_t ruby_generation;

static const struct thread_tls *collecting_thread; /* NULL while none is */
static bool is_sweeping;
static bool has_marked;
static bool is_settling;
static ruby_value compact_count_key;
static size_t compactions;

/* A forked child, or another session, needs a counter of its own. */
static struct {
	const struct store *store;
	profile_ref process;
	profile_ref record;
} collections;

static void count_collection(void)
{
	const struct store *store = LOAD_ACQUIRE(record_store);
	const struct profile_counter counter = {0};

	if (store == NULL || is_settling)
		return;
	if (collections.store != store || collections.process != record_process()) {
		collections.store = store;
		collections.process = record_process();
		collections.record = record_add(PROFILE_RECORD_COUNTER, &counter, sizeof(counter),
						(const char *[]){"garbage collections", NULL});
	}
	if (collections.record != 0)
		((struct profile_counter *)store_item(store, collections.record))->value++;
}

/* Objects move in the step that ends the marking, with no event of their own. */
static void check_for_moves(void)
{
	thread_ignore_begin();

	const size_t count = ruby.rb_gc_stat(compact_count_key);

	thread_ignore_end();
	if (count != compactions)
		script_void_live_figures();
	compactions = count;
}

static void on_event(ruby_value data, struct ruby_trace *trace)
{
	(void)data;
	switch (ruby.rb_tracearg_event_flag(trace)) {
	case RUBY_GC_ENTER:
		STORE_RELEASE(collecting_thread, this_thread());
		script_complete_names();
		break;
	case RUBY_GC_START:
		is_sweeping = false;
		count_collection();
		break;
	case RUBY_GC_END_MARK:
		is_sweeping = true;
		has_marked = true;
		break;
	case RUBY_GC_END_SWEEP:
		is_sweeping = false;
		break;
	default:
		if (has_marked) {
			FETCH_ADD(ruby_generation, 1);
			check_for_moves();
		}
		has_marked = false;
		STORE_RELEASE(collecting_thread, NULL);
	}
}

void ruby_collector_watch(void)
{
	compact_count_key = ruby.rb_id2sym(ruby.rb_intern("compact_count"));
	compactions = ruby.rb_gc_stat(compact_count_key);
	ruby.rb_add_event_hook2(on_event,
				RUBY_GC_ENTER | RUBY_GC_START | RUBY_GC_END_MARK |
					RUBY_GC_END_SWEEP | RUBY_GC_EXIT,
				0, RUBY_HOOK_FLAGS);
}

void ruby_collector_unwatch(void)
{
	ruby.rb_remove_event_hook(on_event);
}

enum ruby_pseudo_frame ruby_collector_phase(void)
{
	if (LOAD_ACQUIRE(collecting_thread) != this_thread())
		return RUBY_NO_FRAME;
	return is_sweeping ? RUBY_SWEEPING : RUBY_MARKING;
}

bool ruby_collector_is_running(void)
{
	return LOAD_ACQUIRE(collecting_thread) != NULL;
}

void ruby_collector_settle(void)
{
	is_settling = true;
	ruby.rb_gc();
	is_settling = false;
	script_mark_collected();
}
