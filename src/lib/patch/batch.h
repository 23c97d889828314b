/*
 * Plans and installs the probes of one module. Not thread-safe: hold the instrument lock. Not for
 * the hit path.
 *
 *	probe_batch_plan(&batch);              changes nothing: --list stops here
 *	if (probe_batch_needs_breakpoints(&batch))
 *		probe_batch_refuse_breakpoints(&batch, guard_start());
 *	...set `probe` in each request that has an engine...
 *	probe_batch_install(&batch);
 *	probe_batch_deinit(&batch);
 *
 * Each batch scans all of the module's code, so put hooks and the user's probes in the same one.
 * Install only if patch_may_write allows it.
 */
#pragma once

#include "modules/module.h"
#include "os/arena.h"
#include "patch/request.h"

struct probe_batch {
	const struct module *module;
	struct probe_request *requests; /* in rising order of address, each address once */
	size_t count;

	/* Private; zero at first. */
	struct arena arena;
	struct plan *plan;
};

void probe_batch_plan(struct probe_batch *batch);

bool probe_batch_needs_breakpoints(const struct probe_batch *batch);

/* Refuses every request that is planned with a new breakpoint, unless `why` is REFUSE_NOTHING. */
void probe_batch_refuse_breakpoints(struct probe_batch *batch, enum refusal why);

/* Sets each probe's `resume` and writes the patches. Skips requests without a `probe`. */
void probe_batch_install(struct probe_batch *batch);

void probe_batch_deinit(struct probe_batch *batch);
