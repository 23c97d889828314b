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

	if (scan_confirm(last->code, candidate, &insn) == CANDIDATE_IS_BRANCH)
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

struct loop_search {
	struct plan *plan;
	struct entry_patch *entry;
	bool takes_calls;
};

static void use_breakpoint(struct plan *plan, struct patch *patch, uintptr_t branch)
{
	patch->displaced = displace_one(&plan->code, plan->arena, branch);
	patch->kind = PATCH_BREAKPOINT;
	if (patch->displaced.refusal == REFUSE_NOTHING)
		patch->displaced.insns[0].skips = patch->serves;
	if (patch->displaced.refusal != REFUSE_NOTHING ||
	    patch->serves->request->choice == ENGINE_JUMP)
		patch_drop(patch, REFUSE_NOTHING);
}

/* A short branch cannot reach a stub, so it moves to one: by a jump, or else by a breakpoint. */
static void move_short_branch(struct plan *plan, struct patch *patch, const struct insn *branch,
			      struct extent free)
{
	patch->displaced = displace_around(&plan->code, plan->arena, branch, free);
	if (patch->displaced.refusal != REFUSE_NOTHING) {
		use_breakpoint(plan, patch, branch->address);
		return;
	}
	patch->kind = PATCH_JUMP;
	displaced_insn_at(&patch->displaced, branch->address)->skips = patch->serves;
}

/* False if the branch goes on counting. */
static bool divert(struct plan *plan, struct patch *probe, const struct insn *branch, bool may_jump)
{
	struct patch_list *list = &plan->list;
	const size_t rank = patch_list_rank(list, branch->address);
	const struct extent free = {rank > 0 ? list->patches[rank - 1]->displaced.span.end : 0,
				    rank < list->count ? list->patches[rank]->displaced.span.start
						       : UINTPTR_MAX};

	if (branch->address < free.start) {
		struct moved_insn *moved =
			displaced_insn_at(&list->patches[rank - 1]->displaced, branch->address);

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
		patch->displaced = displace_one(&plan->code, plan->arena, branch->address);
		if (patch->displaced.refusal != REFUSE_NOTHING)
			return false;
		patch->kind = PATCH_RETARGET;
	}
	return patch->kind != PATCH_NONE && patch_list_add(list, plan->arena, patch);
}

static void check_branch(void *context, struct candidate candidate)
{
	const struct loop_search *loop_search = context;
	struct patch *probe = &loop_search->entry->patch;
	struct insn insn;
	size_t available;

	/* Recursion is common, and need not be confirmed to be passed over. */
	if (!loop_search->takes_calls &&
	    *code_bytes(&loop_search->plan->code, candidate.opcode, &available) == OPCODE_CALL)
		return;
	const enum confirmation confirmation =
		scan_confirm(&loop_search->plan->code, candidate, &insn);

	if (confirmation == CANDIDATE_UNDECIDED ||
	    (confirmation == CANDIDATE_IS_BRANCH &&
	     (insn_is_direct_jump(&insn) || insn.kind == INSN_CALL) &&
	     !divert(loop_search->plan, probe, &insn, true)))
		probe->request->counts_loops = true;
}

static void search_in(struct plan *plan, struct entry_patch *entry, struct extent sources,
		      bool takes_calls)
{
	struct loop_search loop_search = {.plan = plan, .entry = entry, .takes_calls = takes_calls};
	const struct scan scan = {
		.targets = {entry->function.span.start, entry->patch.displaced.span.start + 1},
		.visit = check_branch,
		.context = &loop_search};

	if (sources.start == sources.end)
		return;
	scan_short(&plan->code, sources, &scan);
	scan_long(&plan->code, sources, &scan);
}

/* Takes out a jump that a long branch leads into, and replans the branches that it had moved. */
static void undo_detour(struct plan *plan, size_t index)
{
	struct patch_list *list = &plan->list;
	const struct displaced displaced = list->patches[index]->displaced;

	for (list->count--; index < list->count; index++)
		list->patches[index] = list->patches[index + 1];
	for (size_t i = 0; i < displaced.count; i++) {
		const struct moved_insn *moved = &displaced.insns[i];

		if (moved->skips != NULL && !divert(plan, moved->skips, &moved->insn, false))
			moved->skips->request->counts_loops = true;
	}
}

void loops_plan(struct plan *plan)
{
	struct patch_list *list = &plan->list;

	for (size_t i = 0; i < list->count; i++) {
		struct patch *patch = list->patches[i];

		if (patch->request == NULL)
			continue;
		struct entry_patch *entry = CONTAINER_OF(patch, struct entry_patch, patch);

		search_in(plan, entry, entry->function.span, false);
		search_in(plan, entry, entry->function.cold, false);
		for (const struct forwarder *from = entry->function.forwarders; from;
		     from = from->next)
			search_in(plan, entry, from->span, true);
		/* Patches may have come in before this one. */
		while (list->patches[i] != patch)
			i++;
	}
	const bool is_checked = patch_list_check_jumps(list, &plan->code, plan->arena, false);

	for (size_t i = list->count; i-- > 0;) {
		const struct patch *patch = list->patches[i];

		if (patch->kind == PATCH_JUMP && patch->serves != NULL &&
		    (!is_checked || patch->displaced.refusal != REFUSE_NOTHING))
			undo_detour(plan, i);
	}
}
