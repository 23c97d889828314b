/* Measures how much of a running process's RSS is trapprof's. It stops nothing. */
#pragma once

#include "format/memory_format.h"

#include "base/compiler.h"

#define OWN_PAGES_PROCESSES 16

/* Stores a PROFILE_LIVE_OURS row for each of the first running processes, and returns how many. */
size_t own_pages_measure(int fd, struct profile_live rows[OWN_PAGES_PROCESSES]);
