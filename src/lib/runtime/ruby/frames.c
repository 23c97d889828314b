#include "runtime/ruby/frames.h"

#include "config/options.h"
#include "runtime/ruby/collector.h"
#include "writer/shared_records.h"

#define POSITIONS 2048
#define UNREADABLE SIZE_MAX

/* None of these layouts is public. They are those of Ruby 3.1 to 4.0. */
struct vm_frame {
	uintptr_t pc;
	const ruby_value *sp;
	ruby_value code;
	ruby_value self;
	const ruby_value *scope;
	/* Two or three more words. */
};

struct vm_context {
	const uintptr_t *stack;
	size_t stack_words;
	const uintptr_t *top_frame; /* frames lie from here to the stack's end */
};

struct ruby_trace {
	uint32_t event;
	const struct vm_context *context;
};

/* Where a scope keeps these, and the bits of its flags. */
enum {
	SCOPE_METHOD = -2,
	SCOPE_PARENT = -1,
	SCOPE_FLAGS = 0,
	SCOPE_IS_METHODS = 0x02,
	SCOPE_IS_OF_C = 0x80,
	SCOPE_PARENT_TAGS = 3,
};

enum {
	METHOD_IN_RUBY,
	METHOD_IN_C,
	METHOD_TYPE_MASK = 0xf,
};

/* Each disagreement moves on by one. Newer versions leave the outermost frame out. */
static enum {
	WITH_OUTERMOST,
	WITHOUT_OUTERMOST,
	BY_RUBY
} way;

static size_t frame_words;
static bool is_always_checked;

/* Hooks run under the interpreter's lock, so one of each serves all threads. */
static struct position {
	uintptr_t key;
	uint32_t generation;
	int line;
} positions[POSITIONS];
static uintptr_t keys[OPTIONS_MAX_DEPTH + 2];

void ruby_frames_init(bool checks_always)
{
	frame_words = ruby.major == 3 && ruby.minor <= 2 ? 8 : 7;
	is_always_checked = checks_always;
	/* Code may have been freed while no hook watched the collector. */
	ruby_generation++;
}

ALWAYS_INLINE struct position *position_for(uintptr_t key)
{
	return &positions[(key / WORD_BYTES ^ key >> 14) % POSITIONS];
}

/* A block's method is that of the scope around it. NULL outside any method. */
ALWAYS_INLINE const struct ruby_method_entry *method_of(const ruby_value *scope)
{
	for (;; scope = (const ruby_value *)(scope[SCOPE_PARENT] & ~(uintptr_t)SCOPE_PARENT_TAGS)) {
		ruby_value holder = scope[SCOPE_METHOD];

		/* A method that has used $~ keeps its entry in the holder of that. */
		if (holder != 0 && ruby_internal_kind(holder) == RUBY_SPECIAL_VARIABLES)
			holder = ((const ruby_value *)holder)[1];
		if (holder != 0 && ruby_internal_kind(holder) == RUBY_METHOD_ENTRY)
			return (const struct ruby_method_entry *)holder;
		if (scope[SCOPE_FLAGS] & SCOPE_IS_METHODS)
			return NULL;
	}
}

ALWAYS_INLINE bool has_type(const struct ruby_method_entry *method, unsigned type)
{
	return method != NULL && (*method->definition & METHOD_TYPE_MASK) == type;
}

/* Fills in `keys` too. Clears `is_known` if a line is not. */
ALWAYS_INLINE size_t read_frames(const struct vm_context *context, uintptr_t *frames, int *lines,
				 size_t capacity, bool *is_known)
{
	const size_t step = frame_words;
	const uint32_t generation = ruby_generation;
	const uintptr_t *at = context->top_frame;
	const uintptr_t *end = context->stack + context->stack_words;
	size_t count = 0;

	if (at < context->stack || at >= end || (uint32_t)(end - at) % (uint32_t)step != 0)
		return UNREADABLE;
	end -= way == WITHOUT_OUTERMOST ? step : 0;
	for (; at < end && count < capacity; at += step) {
		const struct vm_frame *frame = (const struct vm_frame *)at;
		const struct ruby_method_entry *method = method_of(frame->scope);

		if (frame->scope[SCOPE_FLAGS] & SCOPE_IS_OF_C) {
			frames[count] = (uintptr_t)method;
			lines[count] = 0;
			keys[count] = 0;
			count += has_type(method, METHOD_IN_C);
			continue;
		}
		/* Versions differ on whether to show these. */
		if (UNLIKELY(frame->pc == 0))
			return UNREADABLE;
		const uintptr_t key = frame->pc;
		const struct position *position = position_for(key);

		if (UNLIKELY(position->key != key || position->generation != generation))
			*is_known = false;
		frames[count] = has_type(method, METHOD_IN_RUBY) ? (uintptr_t)method : frame->code;
		lines[count] = position->line;
		keys[count++] = key;
	}
	return count;
}

static size_t ask_ruby(uintptr_t *frames, int *lines, size_t capacity)
{
	const size_t count = (size_t)ruby.rb_profile_frames(0, (int)capacity, frames, lines);

	/*
	 * It gives no line for the innermost frame while compiled code runs it, since the position
	 * may be stale in a signal handler. Before an event, that code has stored it.
	 */
	if (count > 0 && lines[0] == 0 && ruby_is_true(ruby.rb_profile_frame_path(frames[0])))
		lines[0] = ruby.rb_sourceline();
	return count;
}

/* False if it had another line for that position. */
static bool learn(uintptr_t key, int line)
{
	struct position *position = position_for(key);

	if (position->key == key && position->generation == ruby_generation)
		return position->line == line;
	*position = (struct position){key, ruby_generation, line};
	return true;
}

/* Replaces our `count` frames with Ruby's, and learns their lines. */
NOINLINE static size_t compare_with_ruby(uintptr_t *frames, int *lines, size_t capacity,
					 size_t count)
{
	static uintptr_t ours[COUNT_OF(keys)];

	for (size_t i = 0; i < count; i++)
		ours[i] = frames[i];

	const size_t true_count = ask_ruby(frames, lines, capacity);
	bool agrees = true_count == count;

	for (size_t i = 0; agrees && i < count; i++)
		agrees = frames[i] == ours[i] &&
			 (keys[i] != 0 ? learn(keys[i], lines[i]) : lines[i] == 0);
	if (agrees)
		return count;
	way++;
	__builtin_memset(positions, 0, sizeof(positions));
	if (way == BY_RUBY && is_always_checked)
		record_note(PROFILE_NOTE_WARNING,
			    "--check-stacks: our reading of Ruby's frames and its own differ");
	return true_count;
}

uintptr_t ruby_fiber_of(const struct ruby_trace *trace)
{
	return (uintptr_t)trace->context;
}

size_t ruby_frames_read(void *trace, uintptr_t *frames, int *lines, size_t capacity)
{
	const struct vm_context *context = ((const struct ruby_trace *)trace)->context;
	bool is_known = !is_always_checked;
	const size_t count = LIKELY(way != BY_RUBY)
				     ? read_frames(context, frames, lines, capacity, &is_known)
				     : UNREADABLE;

	if (UNLIKELY(count == UNREADABLE))
		return ask_ruby(frames, lines, capacity);
	return LIKELY(is_known) ? count : compare_with_ruby(frames, lines, capacity, count);
}
