/*
 * A string slice, without a NUL, and a tokenizer over it. The span_take functions consume what
 * they parse from the front of the span. Uses no heap or locale.
 */
#pragma once

#include "base/compiler.h"

struct span {
	const char *start;
	size_t length;
};

/* Arguments for "%.*s". Cut at 200 bytes, so that the rest of an error message still fits. */
#define SPAN_SHOWN(span) (int)MIN_OF((span).length, 200), (span).start

struct span span_of(const char *text);
struct span span_after(struct span span, size_t count);
struct span span_trim(struct span span);

/* Whether it is `word`, in any letter case. */
bool span_is(struct span span, const char *word);

/* Drops `prefix`, in any letter case, if the span starts with it. */
bool span_take(struct span *span, const char *prefix);

/* Takes what comes before `separator`, or everything, and drops the separator. */
struct span span_take_until(struct span *span, char separator);

/* Takes the next run of characters other than blanks. Empty at the end. */
struct span span_take_word(struct span *span);

/* Takes the letters, digits and underscores that the span starts with, if any. */
struct span span_take_identifier(struct span *span);

/* Takes a decimal or 0x number. False, taking nothing, if there is none or it overflows. */
bool span_take_number(struct span *span, uint64_t *value);

/* The same for a whole span. */
bool span_to_number(struct span span, uint64_t *value);

/* Reads a whole span such as 4096, 512K, 1.5MiB or "2 gb". The units are powers of 1024. */
bool span_to_size(struct span span, uint64_t *bytes);

/* Reads a whole span such as 500us or 1.5s: ns, us, ms, s, m or h. Only 0 needs no unit. */
bool span_to_time(struct span span, uint64_t *ns);

/* The edit distance, with a swap of neighbours as one edit. For "did you mean" suggestions. */
size_t span_distance(struct span a, struct span b);
