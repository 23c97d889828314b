/* Takes snapshots of a run's processes, and appends them to its profile. */
#pragma once

#include "format/memory_format.h"
#include "format/profile_file.h"

struct snapshot_order {
	const struct profile_file *file;
	const struct options *options;
	struct profile_request request;
	/* May be NULL. Called when the one process that was asked for is needed no longer. */
	void (*on_release)(void *context);
	void *context;
};

/* False if any process got no snapshot. The profile then has the reason too. */
bool snapshots_take(const struct snapshot_order *order, struct error *err);

/* Leaves in the profile why the order was not carried out. */
void snapshots_record_failure(const struct snapshot_order *order, const char *reason);
