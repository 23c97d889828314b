/*
 * A window is a run of whole instructions that a patch moves to a stub. A jump may replace it only
 * if nothing outside leads anywhere into it but to its start. Not for the hit path.
 */
#pragma once

#include "os/arena.h"
#include "patch/code.h"
#include "patch/refusal.h"

#define JUMP_BYTES 5
#define DISPLACED_MAX_BYTES 64

struct moved_insn {
	struct insn insn;
	struct patch *skips; /* it leads to that probe, and must go on behind it instead */
	uintptr_t offset;    /* of its copy among the stubs, once they are laid out */
};

struct displaced {
	struct extent span;
	struct moved_insn *insns;
	size_t count;
	bool has_indirect_jump; /* its function has an indirect jump */
	enum refusal refusal;   /* why it cannot be moved, or why no jump may replace it */
};

struct displace_request {
	struct extent least;   /* starts where the window does */
	uintptr_t system_call; /* one that may be moved, or 0 */
};

/* Exactly one instruction, for a breakpoint. */
struct displaced displace_one(const struct code *code, struct arena *arena, uintptr_t address);

/*
 * The shortest window that covers the wish and has room for a jump, checked against its function's
 * tables and all short branches. If one of these refuses it, `intruder` is that branch's end.
 */
struct displaced displace_for_jump(struct code *code, struct arena *arena,
				   const struct function *function, struct displace_request request,
				   uintptr_t *branch_end);

/*
 * A window as above that holds the instruction `inner` and lies within `free`, or a refused one.
 * It tries the earliest starts first.
 */
struct displaced displace_around(struct code *code, struct arena *arena, const struct insn *inner,
				 struct extent free);

/* Refuses those that a long branch or a pointer leads into. They are in order and apart. */
void displaced_check_module(struct code *code, struct arena *arena, struct displaced *const *ranges,
			    size_t count);

/* Its instruction that starts at `address`, or NULL. */
struct moved_insn *displaced_insn_at(const struct displaced *displaced, uintptr_t address);
