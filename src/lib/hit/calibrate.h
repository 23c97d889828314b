/* Sets up the clock of --time. Not for the hit path. */
#pragma once

#include "base/compiler.h"

/*
 * Measures the clock's rate, and what timing a call costs, in about a millisecond. The session
 * must be on. Returns that cost in picoseconds.
 */
uint64_t calibrate_clock(void);
