/*
 * Warns of heaps whose figures cannot be trusted: a SPEC that does not fit its function, or a patch
 * set that does not fit the program's release of the allocator.
 */
#pragma once

#include "format/heap_checks_format.h"
#include "reader/profile.h"

void heap_checks_add(struct profile *profile, const struct profile_spec_faults *record);

/* Adds the notes. The series must be summed. */
void heap_checks_explain(struct profile *profile);
