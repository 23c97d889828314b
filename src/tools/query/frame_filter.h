/* What the filters that read stacks make of a frame, and of a whole stack. */
#pragma once

#include "query/matcher.h"
#include "query/selection.h"

/* Flags, and above them the number, from 1, of the first suppression that matches. */
typedef uint32_t verdict;

enum verdict_flag {
	VERDICT_FOCUS = 1 << 0,
	VERDICT_IGNORE = 1 << 1,
	VERDICT_HIDE = 1 << 2,
	VERDICT_SHOW = 1 << 3,
	VERDICT_PARTIAL = 1 << 4, /* the stack's outer frames are unknown */
	VERDICT_PROBED = 1 << 5,  /* a function that --probe selects */
	VERDICT_FLAG_BITS = 8,
};

struct sieve {
	struct matcher focus, ignore, hide, show;
	const struct suppression *rules;
	size_t rule_count;
	bool active;
	struct map by_text;
};

bool sieve_init(struct sieve *sieve, const struct selection *selection, struct error *err);
void sieve_deinit(struct sieve *sieve);

/* By the frame's function, source file and module. */
verdict sieve_judge(struct sieve *sieve, const struct named_frame *frame, const char *module);

/* By the top's name, such as [cut]. */
verdict sieve_judge_top(struct sieve *sieve, enum stack_top top);

/* Whether --hide or --show removes a frame. */
static inline bool sieve_hides(const struct sieve *sieve, verdict frame)
{
	return (frame & VERDICT_HIDE) || (sieve->show.text != NULL && !(frame & VERDICT_SHOW));
}

static inline uint32_t verdict_rule(verdict given)
{
	return given >> VERDICT_FLAG_BITS;
}

/* The verdict on a stack is those on its frames, joined. */
static inline verdict verdict_join(verdict a, verdict b)
{
	const uint32_t rule = MIN_OF(verdict_rule(a) - 1, verdict_rule(b) - 1) + 1;

	return ((a | b) & ((1U << VERDICT_FLAG_BITS) - 1)) | rule << VERDICT_FLAG_BITS;
}
