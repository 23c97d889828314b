#include "patch/plan.h"

#include "patch/loops.h"
#include "patch/x86/encoding.h"

uintptr_t plan_site(const struct code *code, uintptr_t address)
{
	size_t available;
	const uint8_t *bytes = code_bytes(code, address, &available);

	return address + (decode_is_endbr(bytes, available) ? ENDBR_BYTES : 0);
}

static enum refusal check_address(struct plan *plan, const struct function *function,
				  uintptr_t site)
{
	const uintptr_t address = function->span.start;
	const struct patch_list *list = &plan->list;
	struct function holder;
	struct insn insn;

	if (!code_is_executable(&plan->code, site))
		return REFUSE_NOT_CODE;
	if (encoding_is_signal_return(&plan->code, site))
		return REFUSE_SIGNAL_RETURN;
	if (plan->code.function_at(&plan->code, address, &holder) && holder.span.start != address &&
	    code_insn_holding(&plan->code, address, &insn) && insn.address != address)
		return REFUSE_MID_INSTRUCTION;
	if (list->count > 0 && list->patches[list->count - 1]->displaced.span.end > site)
		return REFUSE_INSIDE_PATCH;
	return REFUSE_NOTHING;
}

/* An rseq critical section, which must not move, begins by taking its descriptor's address. */
static bool takes_an_address(const struct displaced *displaced)
{
	for (size_t i = 0; i < displaced->count; i++)
		if (displaced->insns[i].insn.kind == INSN_OTHER &&
		    displaced->insns[i].insn.relative_at != 0)
			return true;
	return false;
}

/* A short loop that closes into the first bytes is moved whole, up to `end`. */
static bool widen(struct plan *plan, struct entry_patch *entry, uintptr_t site, uintptr_t end)
{
	struct displace_request request = {.least = {site, site}};

	while (end > request.least.end && end <= entry->function.span.end) {
		request.least.end = end;
		const struct displaced wide = displace_for_jump(&plan->code, plan->arena,
								&entry->function, request, &end);

		if (takes_an_address(&wide))
			return false;
		if (wide.refusal == REFUSE_NOTHING) {
			entry->patch.displaced = wide;
			return true;
		}
	}
	return false;
}

static enum refusal plan_jump(struct plan *plan, struct entry_patch *entry, uintptr_t site)
{
	const struct displace_request request = {.least = {site, site}};
	struct patch *patch = &entry->patch;
	uintptr_t branch_end;

	patch->displaced =
		displace_for_jump(&plan->code, plan->arena, &entry->function, request, &branch_end);
	if (patch->displaced.refusal == REFUSE_NOTHING)
		branch_end = loops_end_of_last_short(&plan->code, &entry->function, site);
	if (branch_end > patch->displaced.span.end)
		widen(plan, entry, site, branch_end);
	patch->kind = PATCH_JUMP;
	patch->request->engine = PATCH_ENGINE_JUMP;
	return patch->displaced.refusal;
}

static bool has_second_breakpoint(const struct code *code, const struct insn *first)
{
	const struct code_region *region = code_region(code, first->address);
	const bool falls_through = first->kind != INSN_JUMP && first->kind != INSN_CALL;

	if (falls_through && !extent_holds(region->span, insn_end(first)))
		return false;
	if (insn_is_direct_jump(first) || first->kind == INSN_CALL)
		return extent_holds(region->span, first->target) &&
		       !extent_holds((struct extent){first->address, insn_end(first)},
				     first->target);
	return first->kind == INSN_OTHER || first->kind == INSN_NOP;
}

static enum refusal plan_breakpoint(struct plan *plan, struct entry_patch *entry, uintptr_t site)
{
	struct patch *patch = &entry->patch;
	const bool leaps = patch->request->choice == ENGINE_LEAPFROG;

	patch->displaced = displace_one(&plan->code, plan->arena, site);
	if (patch->displaced.refusal != REFUSE_NOTHING)
		return patch->displaced.refusal;
	/* Nothing but an `endbr` would leave the breakpoint in the next function. */
	if (site >= entry->function.limit)
		return REFUSE_TOO_SHORT;
	if (leaps && !has_second_breakpoint(&plan->code, &patch->displaced.insns[0].insn))
		return REFUSE_NO_SECOND_BREAKPOINT;
	patch->kind = leaps ? PATCH_LEAPFROG : PATCH_BREAKPOINT;
	patch->request->engine = leaps ? PATCH_ENGINE_LEAPFROG : PATCH_ENGINE_TRAP;
	return REFUSE_NOTHING;
}

static enum refusal do_without_jump(struct plan *plan, struct entry_patch *entry, uintptr_t site,
				    enum refusal why)
{
	if (entry->patch.request->choice == ENGINE_JUMP)
		return why;
	entry->patch.request->refusal = why;
	return plan_breakpoint(plan, entry, site);
}

static enum refusal plan_entry(struct plan *plan, struct entry_patch *entry)
{
	const enum engine_choice choice = entry->patch.request->choice;
	const uintptr_t site = plan_site(&plan->code, entry->function.span.start);
	enum refusal refusal = check_address(plan, &entry->function, site);

	if (refusal != REFUSE_NOTHING)
		return refusal;
	if (choice == ENGINE_TRAP || choice == ENGINE_LEAPFROG)
		return plan_breakpoint(plan, entry, site);
	refusal = plan_jump(plan, entry, site);
	return refusal == REFUSE_NOTHING ? refusal : do_without_jump(plan, entry, site, refusal);
}

void plan_probe(struct plan *plan, struct probe_request *request, const struct function *function)
{
	struct entry_patch *entry = arena_alloc(plan->arena, sizeof(*entry));

	request->engine = PATCH_ENGINE_NONE;
	request->refusal = entry == NULL ? REFUSE_NO_MEMORY : REFUSE_NOTHING;
	request->counts_loops = false;
	if (entry == NULL)
		return;
	*entry = (struct entry_patch){.patch.request = request, .function = *function};
	const enum refusal refusal = plan_entry(plan, entry);

	if (refusal != REFUSE_NOTHING)
		patch_drop(&entry->patch, refusal);
	else if (!patch_list_add(&plan->list, plan->arena, &entry->patch))
		patch_drop(&entry->patch, REFUSE_NO_MEMORY);
}

static void confirm_jump(struct plan *plan, struct patch *patch, enum refusal why)
{
	const uintptr_t site = patch->displaced.span.start;

	if (why == REFUSE_NOTHING)
		return;
	why = do_without_jump(plan, CONTAINER_OF(patch, struct entry_patch, patch), site, why);
	if (why != REFUSE_NOTHING)
		patch_drop(patch, why);
}

void plan_finish(struct plan *plan)
{
	struct patch_list *list = &plan->list;
	const bool is_checked = patch_list_check_jumps(list, &plan->code, plan->arena, true);
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++) {
		struct patch *patch = list->patches[i];

		if (patch->kind == PATCH_JUMP)
			confirm_jump(plan, patch,
				     is_checked ? patch->displaced.refusal : REFUSE_NO_MEMORY);
		if (patch->kind != PATCH_NONE)
			list->patches[kept++] = patch;
	}
	list->count = kept;
	loops_plan(plan);
}
