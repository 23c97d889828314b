#include "patch/batch.h"

#include "patch/code_snapshot.h"
#include "patch/install.h"
#include "patch/permission.h"
#include "patch/plan.h"
#include "patch/stub_region.h"
#include "patch/trap.h"
#include "patch/x86/encoding.h"

static enum patch_engine engine_of(const struct patch_site *site)
{
	if (!site->is_breakpoint)
		return PATCH_ENGINE_JUMP;
	return site->leap != NULL && !trap_leapfrogs_ended() ? PATCH_ENGINE_LEAPFROG
							     : PATCH_ENGINE_TRAP;
}

/* Answers a request whose address an earlier batch has patched. */
static bool is_taken(const struct code *code, struct probe_request *request)
{
	const uintptr_t address = plan_site(code, request->address);
	const struct patch_site *site = patch_site_in((struct extent){address, address + 1});

	if (site == NULL)
		return false;
	request->was_installed = site->probe != NULL && site->address == address;
	request->refusal = request->was_installed ? REFUSE_NOTHING : REFUSE_INSIDE_PATCH;
	if (request->was_installed && !site->is_breakpoint && !patch_site_is_written(site) &&
	    !patch_writes_are_deferred()) {
		request->was_installed = false;
		request->refusal = REFUSE_NOT_WRITABLE;
	}
	if (request->was_installed) {
		request->probe = site->probe;
		request->engine = engine_of(site);
	}
	return true;
}

static void refuse_all(struct probe_batch *batch, enum refusal why)
{
	for (size_t i = 0; i < batch->count; i++) {
		batch->requests[i].engine = PATCH_ENGINE_NONE;
		batch->requests[i].refusal = why;
	}
}

void probe_batch_plan(struct probe_batch *batch)
{
	if (batch->count == 0)
		return;
	if (cpu_has_shadow_stack()) {
		refuse_all(batch, REFUSE_SHADOW_STACK);
		return;
	}
	struct plan *plan = arena_alloc(&batch->arena, sizeof(*plan));

	refuse_all(batch, REFUSE_NO_MEMORY);
	if (plan == NULL || !code_snapshot_module(&plan->code, &batch->arena, batch->module))
		return;
	plan->arena = &batch->arena;
	batch->plan = plan;
	for (size_t i = 0; i < batch->count; i++) {
		struct probe_request *request = &batch->requests[i];

		if (is_taken(&plan->code, request))
			continue;
		const struct function function = code_snapshot_function(
			batch->module, request, i + 1 < batch->count ? request + 1 : NULL);

		if (request->choice == ENGINE_LEAPFROG && trap_leapfrogs_ended())
			request->choice = ENGINE_TRAP;
		plan_probe(plan, request, &function);
	}
	plan_finish(plan);
}

bool probe_batch_needs_breakpoints(const struct probe_batch *batch)
{
	for (size_t i = 0; batch->plan != NULL && i < batch->plan->list.count; i++)
		if (patch_is_breakpoint(batch->plan->list.patches[i]))
			return true;
	return false;
}

void probe_batch_refuse_breakpoints(struct probe_batch *batch, enum refusal why)
{
	if (why == REFUSE_NOTHING || batch->plan == NULL)
		return;
	for (size_t i = 0; i < batch->plan->list.count; i++)
		if (patch_is_breakpoint(batch->plan->list.patches[i]))
			patch_drop(batch->plan->list.patches[i], why);
}

void probe_batch_install(struct probe_batch *batch)
{
	if (batch->plan != NULL)
		install_plan(batch->plan);
}

void probe_batch_deinit(struct probe_batch *batch)
{
	arena_deinit(&batch->arena);
	batch->plan = NULL;
}
