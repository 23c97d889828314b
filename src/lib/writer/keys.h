/*
 * Interns the values of one probe's key= as records of the profile. The result is a label: counters
 * go under cct_child(cct, stack, label). Threads share a table with no lock. Hit path.
 */
#pragma once

#include "base/compiler.h"
#include "format/profile_format.h"

/* The longest string that a key keeps whole. A longer one ends in "...". */
#define KEY_MAX_TEXT 255U

/* A zeroed one is empty. */
struct key_table {
	profile_ref *slots; /* mapped at the first use */
	uint32_t count;
};

/* Both return PROFILE_LABEL_OTHER_KEY when the table or the profile is full. */
profile_ref key_of_number(struct key_table *table, enum profile_key_kind kind, int64_t number);
profile_ref key_of_text(struct key_table *table, const char *text, size_t length);

/* Forgets the keys of an earlier session. No hit may be using the table. */
void key_table_clear(struct key_table *table);
