/*
 * Planning: from bytes and addresses to patches or named refusals. It reads nothing but `code`, and
 * changes nothing but the requests and the plan. Doubt about a jump means a breakpoint; doubt about
 * a breakpoint means no patch. Not for the hit path.
 */
#pragma once

#include "patch/patch.h"

struct plan {
	struct code code;
	struct arena *arena;
	struct patch_list list;
};

/*
 * Plans one probe, above those planned so far, at the start of `function`. The outcome in `request`
 * holds only after plan_finish.
 */
void plan_probe(struct plan *plan, struct probe_request *request, const struct function *function);

/* Checks the jumps against the whole module, and keeps loops from counting as calls. */
void plan_finish(struct plan *plan);

/* Gives a patch up, and tells the request that it belongs to or serves. */
void plan_drop(struct patch *patch, enum refusal why);

/* Where a function's first patch goes: `endbr` stays in front of it. */
uintptr_t plan_site(const struct code *code, uintptr_t address);

/* A probe's patch, as planning keeps it. */
struct entry_patch {
	struct patch patch;
	struct function function;
};
