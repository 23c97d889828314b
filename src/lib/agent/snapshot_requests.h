/* The library's side of a snapshot: it says where its tables are, and asks at the right moment. */
#pragma once

#include "arch/cpu.h"

/* After hit_start, before any probe is set. */
void snapshots_begin(void);

/* Under --scan, waits while the launcher copies the memory. `at_entry` is of _exit, or NULL. */
void snapshots_before_exit(const struct registers *at_entry);

/* For trapprof_snapshot, whose own registers these are. Returns 0 or a negative errno. */
int snapshots_ask(const char *label, const struct registers *registers);
