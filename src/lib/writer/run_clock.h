/*
 * CLOCK_MONOTONIC as the process that made the profile reads it. A time namespace shifts that clock
 * but not CLOCK_REALTIME, so the header's pair of readings gives the shift. Hit path.
 */
#pragma once

#include "base/compiler.h"
#include "format/profile_format.h"

/* Measures the shift anew: a fork or an exec may have entered another namespace. */
void run_clock_calibrate(const struct profile_header *header);

uint64_t run_clock_ns(const struct profile_header *header);
