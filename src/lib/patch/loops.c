#include "patch/loops.h"

#include "patch/x86/scan.h"

struct last_loop {
	struct code *code;
	uintptr_t end;
};

static void note_short_loop(void *context, struct candidate candidate)
{
	struct last_loop *last = context;
	struct insn insn;

	if (scan_confirm(last->code, candidate, &insn) == VERDICT_TRUE)
		last->end = insn_end(&insn);
}

uintptr_t loops_end_of_last_short(struct code *code, const struct function *function,
				  uintptr_t site)
{
	struct last_loop last = {.code = code};
	const struct scan scan = {.targets = {function->span.start, site + 1},
				  .visit = note_short_loop,
				  .context = &last};

	scan_short(code, function->span, &scan);
	return last.end;
}

struct hunt {
	struct plan *plan;
	struct entry_patch *entry;
	bool takes_calls;
};

static void use_breakpoint(struct plan *plan, struct patch *patch, uintptr_t branch)
{
	patch->window = window_of_one(&plan->code, plan->arena, branch);
	patch->kind = PATCH_BREAKPOINT;
	if (patch->window.refusal == REFUSE_NOTHING)
		patch->window.insns[0].skips = patch->serves;
	if (patch->window.refusal != REFUSE_NOTHING ||
	    patch->serves->request->choice == ENGINE_JUMP)
		plan_drop(patch, REFUSE_NOTHING);
}

/* A short branch cannot reach a stub, so it moves to one: by a jump, or else by a breakpoint. */
static void move_short_branch(struct plan *plan, struct patch *patch, const struct insn *branch,
			      struct extent free)
{
	patch->window = window_around(&plan->code, plan->arena, branch, free);
	if (patch->window.refusal != REFUSE_NOTHING) {
		use_breakpoint(plan, patch, branch->address);
		return;
	}
	patch->kind = PATCH_JUMP;
	window_insn_at(&patch->window, branch->address)->skips = patch->serves;
}

/* False if the branch goes on counting. */
static bool divert(struct plan *plan, struct patch *probe, const struct insn *branch, bool may_jump)
{
	struct patch_set *set = &plan->set;
	const size_t rank = patch_set_rank(set, branch->address);
	const struct extent free = {rank > 0 ? set->patches[rank - 1]->window.span.end : 0,
				    rank < set->count ? set->patches[rank]->window.span.start
						      : UINTPTR_MAX};

	if (branch->address < free.start) {
		struct moved_insn *moved =
			window_insn_at(&set->patches[rank - 1]->window, branch->address);

		if (moved != NULL)
			moved->skips = probe;
		return moved != NULL;
	}
	struct patch *patch = arena_alloc(plan->arena, sizeof(*patch));

	if (patch == NULL || insn_end(branch) > free.end)
		return false;
	patch->serves = probe;
	if (insn_is_short_jump(branch) && may_jump) {
		move_short_branch(plan, patch, branch, free);
	} else if (insn_is_short_jump(branch)) {
		use_breakpoint(plan, patch, branch->address);
	} else {
		patch->window = window_of_one(&plan->code, plan->arena, branch->address);
		if (patch->window.refusal != REFUSE_NOTHING)
			return false;
		patch->kind = PATCH_RETARGET;
	}
	return patch->kind != PATCH_NONE && patch_set_add(set, plan->arena, patch);
}

static void judge_branch(void *context, struct candidate candidate)
{
	const struct hunt *hunt = context;
	struct patch *probe = &hunt->entry->patch;
	struct insn insn;
	size_t available;

	/* Recursion is common, and need not be confirmed to be passed over. */
	if (!hunt->takes_calls &&
	    *code_bytes(&hunt->plan->code, candidate.opcode, &available) == 0xe8)
		return;
	const enum verdict verdict = scan_confirm(&hunt->plan->code, candidate, &insn);

	if (verdict == VERDICT_DOUBTFUL ||
	    (verdict == VERDICT_TRUE && (insn_is_direct_jump(&insn) || insn.kind == INSN_CALL) &&
	     !divert(hunt->plan, probe, &insn, true)))
		probe->request->counts_loops = true;
}

static void hunt_in(struct plan *plan, struct entry_patch *entry, struct extent sources,
		    bool takes_calls)
{
	struct hunt hunt = {.plan = plan, .entry = entry, .takes_calls = takes_calls};
	const struct scan scan = {
		.targets = {entry->function.span.start, entry->patch.window.span.start + 1},
		.visit = judge_branch,
		.context = &hunt};

	if (sources.start == sources.end)
		return;
	scan_short(&plan->code, sources, &scan);
	scan_long(&plan->code, sources, &scan);
}

/* Takes out a jump that a long branch leads into, and sees to the branches that it had moved. */
static void undo_detour(struct plan *plan, size_t index)
{
	struct patch_set *set = &plan->set;
	const struct window window = set->patches[index]->window;

	for (set->count--; index < set->count; index++)
		set->patches[index] = set->patches[index + 1];
	for (size_t i = 0; i < window.count; i++) {
		const struct moved_insn *moved = &window.insns[i];

		if (moved->skips != NULL && !divert(plan, moved->skips, &moved->insn, false))
			moved->skips->request->counts_loops = true;
	}
}

void loops_plan(struct plan *plan)
{
	struct patch_set *set = &plan->set;

	for (size_t i = 0; i < set->count; i++) {
		struct patch *patch = set->patches[i];

		if (patch->request == NULL)
			continue;
		struct entry_patch *entry = CONTAINER_OF(patch, struct entry_patch, patch);

		hunt_in(plan, entry, entry->function.span, false);
		hunt_in(plan, entry, entry->function.cold, false);
		hunt_in(plan, entry, entry->function.parent, true);
		/* Patches may have come in before this one. */
		while (set->patches[i] != patch)
			i++;
	}
	const bool is_checked = patch_set_check_jumps(set, &plan->code, plan->arena, false);

	for (size_t i = set->count; i-- > 0;) {
		const struct patch *patch = set->patches[i];

		if (patch->kind == PATCH_JUMP && patch->serves != NULL &&
		    (!is_checked || patch->window.refusal != REFUSE_NOTHING))
			undo_detour(plan, i);
	}
}
