/*
 * Symbolizes a profile in small steps while its program runs. The launcher's worker does this, so
 * that names_init has little left to do when the program ends.
 */
#pragma once

#include "symbolize/symbolizer.h"

/* The progress in one profile. Starts zeroed. */
struct incremental {
	/* The file as it was last read. It is read again once all of this has been looked up. */
	struct profile outline;
	struct dso **dsos; /* NULL while `outline` is closed */
	size_t next;       /* counts through the probes, then the sites */

	/* By unit of the file: how far it is done. A unit has one writer, who only appends. */
	uint8_t *named;
	size_t unit_count;
};

/*
 * Looks up what is new in the running profile at `path`. It stops after about `budget_ns`, or after
 * one longer lookup, and returns whether work is left. An unreadable file has none.
 */
bool incremental_step(struct incremental *incremental, struct symbolizer *symbolizer,
		      const char *path, uint64_t budget_ns);

void incremental_deinit(struct incremental *incremental);
