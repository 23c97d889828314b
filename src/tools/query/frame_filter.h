/* Matches frames against --focus, --ignore, --hide, --show and --suppressions. */
#pragma once

#include "query/matcher.h"
#include "query/selection.h"

/* enum match_flag, and above that the number, from 1, of the first suppression that matches. */
typedef uint32_t match_flags;

enum match_flag {
	MATCHED_FOCUS = 1 << 0,
	MATCHED_IGNORE = 1 << 1,
	MATCHED_HIDE = 1 << 2,
	MATCHED_SHOW = 1 << 3,
	MATCHED_PARTIAL = 1 << 4, /* the stack's outer frames are unknown */
	MATCHED_PROBED = 1 << 5,  /* a function that --probe selects */
	MATCH_FLAG_BITS = 8,
};

struct frame_filter {
	struct matcher focus, ignore, hide, show;
	const struct suppression *rules;
	size_t rule_count;
	bool active; /* else nothing matches */
	struct map by_text;
};

bool frame_filter_init(struct frame_filter *frame_filter, const struct selection *selection,
		       struct error *err);
void frame_filter_deinit(struct frame_filter *frame_filter);

/* Matches the frame's function, source file and module. */
match_flags frame_filter_match(struct frame_filter *frame_filter, const struct named_frame *frame,
			       const char *module);

/* Matches the name of a stack's root, such as [cut]. */
match_flags frame_filter_match_top(struct frame_filter *frame_filter, enum stack_top top);

/* Whether --hide or --show removes a frame. */
static inline bool frame_filter_hides(const struct frame_filter *frame_filter, match_flags frame)
{
	return (frame & MATCHED_HIDE) ||
	       (frame_filter->show.text != NULL && !(frame & MATCHED_SHOW));
}

static inline uint32_t match_flags_rule(match_flags flags)
{
	return flags >> MATCH_FLAG_BITS;
}

/* A stack's flags are those of its frames, joined. The earliest suppression wins. */
static inline match_flags match_flags_join(match_flags a, match_flags b)
{
	const uint32_t rule = MIN_OF(match_flags_rule(a) - 1, match_flags_rule(b) - 1) + 1;

	return ((a | b) & ((1U << MATCH_FLAG_BITS) - 1)) | rule << MATCH_FLAG_BITS;
}
