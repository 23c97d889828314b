/*
 * Hits and stacks in an interpreted language. Nothing here knows which one: a runtime describes
 * its language, and reports its events. Hit path.
 */
#pragma once

#include "format/profile_format.h"
#include "modules/module.h"
#include "script/readable_pages.h"
#include "unwind/compact_rule.h"

/* How the interpreter names a frame or a method. The values mean nothing here. */
struct script_id {
	uintptr_t first, second;
};

struct script_name {
	char text[512];
	const char *file;
	uint32_t first_line;
	char file_copy[1024]; /* for a `file` that the interpreter does not keep as a C string */
};

/* `*place`, which the first thread to ask maps; NULL when there is no memory. */
void *script_map_once(void **place, size_t size);

/* A name with no file. */
void script_name_set(struct script_name *name, const char *text);

/* The call of the interpreter's loop that runs the frame is to be found by counting such calls. */
#define SCRIPT_ANCHOR_UNKNOWN ((uintptr_t)1)

/* One frame of a mixed stack, with the place in it. */
struct script_step {
	struct script_id id;
	/*
	 * Only on the outermost of the frames that one call of the interpreter's loop runs: an
	 * address within that call's native frame. Else 0.
	 */
	uintptr_t anchor;
	uintptr_t address; /* of the frame; for the reader alone */
};

struct script_reading {
	struct script_step *steps;
	size_t capacity;
	struct readable_pages *pages; /* for every pointer that is followed */
	size_t last_count;            /* `steps` still holds a whole stack of so many, or 0 */
	uint32_t *stamp;              /* for the reader to keep with them */
	bool is_interrupted;          /* a timer has stopped the thread at any instruction */
};

#define SCRIPT_NO_STEPS SIZE_MAX
#define SCRIPT_SAME_STEPS (SIZE_MAX - 1)

/* Stores this thread's frames, innermost first. Returns their number, or one of those two. */
typedef size_t script_step_reader(const struct script_reading *reading);

enum script_naming {
	SCRIPT_NAMED,
	SCRIPT_HIDDEN,
	SCRIPT_UNREADABLE,
};

typedef enum script_naming script_step_namer(struct script_id id, struct readable_pages *pages,
					     struct script_name *name, int *line);

/* These run in the thread of the hit, and what they call is not counted. */
struct script_language {
	/* Changes whenever an id may have come to mean something else. */
	const uint32_t *generation;
	/* The interpreter, and in it the loop that runs bytecode. */
	const struct module *module;
	struct extent loop;

	/* Either these two, for mixed_stack.h. They run anywhere, and use no vector register. */
	script_step_reader *read_steps;
	script_step_namer *name_step;

	/* Or the rest, for script_stack.h and the events below. */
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
	/* Returns false if the class may yet get another name. */
	bool (*name_class)(uintptr_t class, struct script_name *name);
};

/* NULL while no runtime is recording. */
extern HIDDEN const struct script_language *script_language;

/* From now on, stacks have the script's frames. NULL ends that. Not thread-safe. */
void script_set_language(const struct script_language *language);

/* One call of a runtime's hook. What the hook calls between its begin and end is not counted. */
struct script_event {
	struct thread_state *thread; /* NULL if nothing can be recorded */
	struct frame_cursor frame;
	uint64_t ticks;
};

/* `hook` is the hook's CALLERS_FRAME. `details` are the runtime's own, and never NULL. */
struct script_event script_event_begin(struct frame_cursor hook, void *details);
void script_event_end(const struct script_event *event);

/* Call it once in a session, after script_set_language and before any block is reported.
 * `is_aligned` if its blocks are aligned as malloc's are. */
void script_open_heap(const char *name, bool is_aligned);

/* The same, for script_object_event. */
void script_open_collected_heap(const char *name);

#define SCRIPT_TYPES 32

struct script_object {
	uintptr_t address;
	uint8_t type;    /* below SCRIPT_TYPES; each is a probe */
	uintptr_t class; /* its key */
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

/* A last collection has run, so the objects that are live are those that the script retains. */
void script_mark_collected(void);

/*
 * A return is paired with its call by `method.second`, which must outlast generations.
 * `has_frame` if the method's own frame is on the stack already.
 */
void script_call(const struct script_event *event, struct script_id method, bool has_frame,
		 uintptr_t fiber);
void script_return(const struct script_event *event, struct script_id method, uintptr_t fiber);

/* Adds `weight` to the script's stack, which must be fit to read. False if there is none. */
bool script_sample(profile_ref probe, uint64_t weight);

/* Whether the interrupted thread is running a script, as its native frames show. */
bool script_is_beneath(ucontext_t *context);
