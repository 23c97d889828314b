/*
 * Preloaded, it plans a probe for every function of the module whose path holds $SWEEP, prints the
 * plans and ends the process. Addresses are objdump's.
 *
 *	probe ADDRESS ENGINE COUNTS_LOOPS REFUSAL
 *	patch IS_JUMP START END, and for each moved instruction: insn ADDRESS SIZE TARGET
 *	seconds CPU_TIME_OF_PLANNING
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "modules/eh_frame.h"
#include "modules/functions.h"
#include "modules/loaded.h"
#include "patch/batch.h"
#include "patch/plan.h"

static const struct module *find_module(const char *name)
{
	loaded_refresh(NULL);
	for (size_t i = 0; i < loaded_count(); i++)
		if (strstr(loaded_get(i)->path, name) != NULL)
			return loaded_get(i);
	abort();
}

static struct probe_batch batch_of(const struct module *module)
{
	struct probe_batch batch = {
		.module = module,

		.requests = calloc(eh_frame_count(module), sizeof(*batch.requests))};
	struct fde fde;

	for (size_t i = 0; eh_frame_get(module, i, &fde); i++)
		if (!fde.is_signal_frame && fde.start != fde.end)
			batch.requests[batch.count++] = (struct probe_request){
				.address = fde.start,
				.next_symbol = function_start_after(module, fde.start)};
	return batch;
}

static void print_patch(const struct patch *patch, uintptr_t bias)
{
	printf("patch %d %" PRIxPTR " %" PRIxPTR "\n", patch->kind == PATCH_JUMP,
	       patch->displaced.span.start - bias, patch->displaced.span.end - bias);
	for (size_t i = 0; i < patch->displaced.count; i++) {
		const struct insn *insn = &patch->displaced.insns[i].insn;

		printf("insn %" PRIxPTR " %x %" PRIxPTR "\n", insn->address - bias, insn->size,
		       insn->relative_at != 0 ? insn->target - bias : 0);
	}
}

__attribute__((constructor)) static void sweep(void)
{
	static const char *const engines[] = {"refused", "jump", "trap", "leapfrog"};
	const struct module *module = find_module(getenv("SWEEP"));
	struct probe_batch batch = batch_of(module);
	const clock_t start = clock();

	probe_batch_plan(&batch);
	printf("seconds %f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
	for (const struct probe_request *r = batch.requests; r < batch.requests + batch.count; r++)
		printf("probe %" PRIxPTR " %s %d %s\n", r->address - module->bias,
		       engines[r->engine], r->counts_loops, refusal_text(r->refusal));
	for (size_t i = 0; i < batch.plan->list.count; i++)
		print_patch(batch.plan->list.patches[i], module->bias);
	fflush(stdout);
	_exit(0);
}
