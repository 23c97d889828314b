/*
 * Plans and arms the probes of one module. Callers take turns. Not for the hit path.
 *
 *	probe_batch_plan(&batch);              changes nothing: --list stops here
 *	if (probe_batch_needs_breakpoints(&batch))
 *		probe_batch_refuse_breakpoints(&batch, guard_start(...));
 *	...give each request that has an engine its `probe`...
 *	probe_batch_install(&batch);
 *	probe_batch_deinit(&batch);
 *
 * Each batch scans all of the module's code, so put hooks and the user's probes in the same one.
 * Arm only while the process has one thread, or in a module that has not yet run.
 */
#pragma once

#include "config/options.h"
#include "modules/module.h"
#include "os/arena.h"
#include "patch/probe.h"
#include "patch/refusal.h"

struct probe_request {
	uintptr_t address;
	size_t size;           /* the symbol's; if 0, the FDE tells */
	uintptr_t next_symbol; /* the first symbol above `address`, or 0 if none */
	struct extent cold;    /* its .cold part, if a symbol names one */
	/* For a .part: the function whose calls and jumps to it are not to count as hits. */
	struct extent parent;
	enum engine_choice choice; /* ENGINE_JUMP for a hook */
	/* Planning sets it if the address is armed already; else the caller does, before arming. */
	struct probe *probe;

	/* The outcome. Arming may still turn an engine into a refusal. */
	enum profile_engine engine; /* NONE if refused */
	enum refusal refusal;       /* with an engine: why ENGINE_AUTO took no jump, if so */
	bool counts_loops;          /* PROFILE_PROBE_COUNTS_LOOPS */
	bool was_installed;         /* it shares an earlier batch's probe, whatever its engine */
};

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

/* Sets each probe's `resume`, then patches. A request without a `probe` is passed over. */
void probe_batch_install(struct probe_batch *batch);

void probe_batch_deinit(struct probe_batch *batch);
