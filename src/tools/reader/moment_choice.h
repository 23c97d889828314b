/* Chooses the moment that a profile's live and lost figures are of: --at and --since. */
#pragma once

#include "reader/memory_records.h"

struct moment_request {
	const char *option;  /* "at" or "since", for messages */
	const char *text;    /* a label or a time; NULL for the end */
	bool needs_snapshot; /* a time then means the nearest one */
	/* The same file at an earlier moment, to be subtracted; or NULL. */
	const struct profile *earlier;
};

/* Call it once, on a profile that has been read. It also adds the notes about snapshots. */
bool moment_choose(struct profile *profile, const struct moment_request *request,
		   struct error *err);

/* Such as "the snapshot 'warm', 2.10s into the run". Free the result. */
char *moment_describe(const struct profile *profile);
