/*
 * Hits and stacks in an interpreted language. Nothing here knows which one: a runtime describes
 * its language, and reports its events. Hit path.
 */
#pragma once

#include "format/profile_format.h"
#include "unwind/compact_rule.h"

/* How the interpreter names a frame or a method. The values mean nothing here. */
struct script_id {
	uintptr_t first, second;
};

struct script_name {
	char text[512];
	const char *file;
	uint32_t first_line;
};

/* These run in the thread of the hit, and what they call is not counted. */
struct script_language {
	/* Changes whenever an id may have come to mean something else. */
	const uint32_t *generation;
	/* The code that runs scripts, and in it the loop whose frame ends the native part of a
	 * stack. */
	uintptr_t code_start, code_end;
	uintptr_t loop_start, loop_end;
	/* This thread's frames, innermost first. */
	size_t (*read_stack)(uintptr_t *frames, int *lines, size_t capacity);
	/* The same, given the details of the event in hand. */
	size_t (*read_stack_in_hook)(void *details, uintptr_t *frames, int *lines, size_t capacity);
	/* Only from the runtime's own hooks, where the interpreter may be asked anything. */
	void (*name_frame)(uintptr_t frame, struct script_name *name);
	/* Safe anywhere: a unique name that serves until script_complete_names. */
	void (*name_provisionally)(uintptr_t frame, struct script_name *name);
	/* Changes before any frame can be freed. */
	size_t (*collections)(void);
	/* `own_frame` is the method's, or 0 if it has none. */
	void (*name_method)(struct script_id method, uintptr_t own_frame, struct script_name *name);
	void (*name_type)(uintptr_t type, struct script_name *name);
};

/* NULL while no runtime is recording. */
extern HIDDEN const struct script_language *script_language;

/* From now on, native stacks go under the script's. NULL ends that. Not thread-safe. */
bool script_set_language(const struct script_language *language);

/* One call of a runtime's hook. What the hook calls between its begin and end is not counted. */
struct script_event {
	struct thread_state *thread; /* NULL if nothing can be recorded */
	struct frame_cursor frame;
	uint64_t ticks;
};

/* `hook` is the hook's CALLERS_FRAME. `details` are the runtime's own, and never NULL. */
struct script_event script_event_begin(struct frame_cursor hook, void *details);
void script_event_end(const struct script_event *event);

/* Call it once in a session, after script_set_language and before script_object_event. */
void script_open_heap(const char *name);

struct script_object {
	uintptr_t address, type;
	size_t size;
};

/* Returns whether the object is new. Of one that has died, only the address is needed. */
typedef bool script_object_reader(void *details, struct script_object *object);

/* A whole event, begin and end included, since these are so frequent. */
void script_object_event(struct frame_cursor hook, script_object_reader *read, void *details);

/* Replaces provisional names by real ones. Call it where name_frame may be, and before a
 * collection. */
void script_complete_names(void);

/* Objects have moved unseen, so live figures mean nothing from here on. */
void script_void_live_figures(void);

/*
 * A return is paired with its call by `method.second`, which must outlast generations.
 * `has_frame` if the method's own frame is on the stack already. `fiber` is 0 if unknown.
 */
void script_call(const struct script_event *event, struct script_id method, bool has_frame,
		 uintptr_t fiber);
void script_return(const struct script_event *event, struct script_id method, uintptr_t fiber);

/* Adds `weight` to the script's stack, which must be fit to read. False if there is none. */
bool script_sample(profile_ref probe, uint64_t weight);

/* Whether the interrupted thread is running a script, as its native frames show. */
bool script_is_beneath(ucontext_t *context);
