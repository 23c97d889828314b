/*
 * Planning: a pure function from bytes and addresses to patches or named refusals. It reads only
 * `code`, and changes only the requests and the plan. If a jump may be unsafe it plans a
 * breakpoint; if that may be unsafe too it refuses. Not for the hit path.
 */
#pragma once

#include "patch/patch.h"

/*
 * Plans a probe at the start of `function`. Call it in rising order of address. The result in
 * `request` is final only after plan_finish.
 */
void plan_probe(struct plan *plan, struct probe_request *request, const struct function *function);

/* Checks the jumps against the whole module, and keeps loops from counting as calls. */
void plan_finish(struct plan *plan);

/* Where a function's first patch goes: `endbr` stays in front of it. */
uintptr_t plan_site(const struct code *code, uintptr_t address);
