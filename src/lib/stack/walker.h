/* What a thread keeps between stack walks. capture.h explains how it is used. Hit path. */
#pragma once

#include "stack/frame_cache.h"
#include "stack/stack_cache.h"

/* Where a walk can stop: a return address of the previous stack, with its node. */
struct resume_point {
	node_id node;
	uintptr_t bp;
	uint32_t depth;
	bool is_frame; /* false if its word is a saved register */
	bool needs_bp; /* some frame from here up is found through `bp` */
};

/* One frame of the walk in progress. */
struct stack_step {
	struct frame_cursor frame;
	profile_ref site;
	struct compact_rule rule;
};

struct stack_walker {
	struct stack_cache *cache;
	struct stack walked; /* what stack_walk returns */
	struct stack_memory memory;
	/* The previous stack: outermost word first, after a sentinel. */
	struct stack_word *words;
	struct resume_point *resume_points; /* one for each word */
	size_t innermost;                   /* index of the last word; 0 when there are none */
	bool is_resumable; /* all its words are on the thread's own stack, in order of address */
	struct stack_step *steps; /* innermost first */
	size_t step_capacity;
	uint32_t depth;        /* --depth */
	uint32_t forget_count; /* lets other caches of nodes and counters see stack_walker_forget */
	bool checks_itself;    /* --check-stacks */
};

/* What a walk has left in `steps`, and how it ended. */
struct walked_steps {
	size_t count;
	enum profile_root root;
};

/* Puts a script's frames into native stacks. Neither function changes a vector register. */
struct stack_mixer {
	/* In place of stack_walk. */
	struct stack *(*of_call)(struct stack_walker *walker, struct frame_cursor frame,
				 const struct registers *at_entry);
	/* In place of stack_insert_steps, for a sample. May be NULL. */
	node_id (*of_sample)(struct stack_walker *walker, struct walked_steps native);
};

/* Set by src/lib/script while a language is recorded. */
extern HIDDEN const struct stack_mixer *stack_mixer;
