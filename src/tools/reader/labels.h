/* Private to the reader: the nodes that are labels and no frames, such as keys. */
#pragma once

#include "reader/profile_index.h"

/* Adds a key record to the profile's keys. `text` is the record's. Returns its index. */
size_t labels_add_key(struct profile *profile, const struct profile_key *record, const char *text);

/* Notes that a node is a label, if its `site` says so. */
bool labels_note_node(struct profile *profile, uint32_t node, profile_ref site);

/*
 * Moves the entry's node up to the innermost frame, and sets its key. Returns the label of a count
 * that is no count of hits (a sum, or calls passed over or undecided), or 0.
 */
enum profile_label labels_take(const struct profile *profile, struct entry *entry);

/* Turns the hits of an entry with such a label into what they stand for. */
void labels_fill(const struct probe *probe, enum profile_label label, struct entry *entry);

/* Adds notes on bad addresses, keys past the limit, and calls that never returned. */
void labels_explain(struct profile *profile);
