/*
 * --duration for a launched program. The library reads the clock only every so many hits, so it
 * stops a little late. The launcher makes the end exact: it puts a copy in the profile's place.
 */
#pragma once

#include "launch/launch.h"

/* The time left, by the profile's own start; UINT64_MAX without --duration. */
uint64_t duration_left_ns(const struct launch *launch);

/* Replaces the profile by a copy that no process writes to or can join, and sets `file` to that. */
bool duration_freeze_profile(struct profile_file *file, struct error *err);
