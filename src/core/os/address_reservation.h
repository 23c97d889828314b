/*
 * Keeps a range of addresses from other mappings without mapping it. A mapping counts against
 * `ulimit -v`, and makes mlockall fail under `ulimit -l`, even if it is PROT_NONE and untouched.
 *
 * The kernel places nothing within 1 MiB below a MAP_GROWSDOWN page, so one such page is left at
 * the top of each MiB. Safe on the hit path.
 */
#pragma once

#include "base/compiler.h"

#define RESERVATION_STEP ((size_t)1 << 20)

/*
 * Replaces unused memory, in whole steps, by a reservation. Where the kernel does not keep that
 * gap, it is a PROT_NONE mapping.
 */
void reservation_make(char *start, size_t size);

/*
 * Makes part of the range zeroed, writable memory. Go upwards, and never across a step's end. Any
 * number of threads may do so for the same part: its contents are kept.
 */
bool reservation_commit(char *start, size_t offset, size_t size);
