/*
 * Displaced instructions: the consecutive instructions that a patch overwrites, and that run from a
 * copy in its stub. A jump may overwrite them only if no other code branches to any but the first.
 * Not for the hit path.
 */
#pragma once

#include "os/arena.h"
#include "patch/code.h"
#include "patch/refusal.h"
#include "patch/x86/encoding.h"

#define DISPLACED_MAX_BYTES 64

struct moved_insn {
	struct insn insn;
	struct patch *skips; /* it branches to that probe, and must not count as a hit */
	uintptr_t offset;    /* of its copy among the stubs, once they are laid out */
};

struct displaced {
	struct extent span;
	struct moved_insn *insns;
	size_t count;
	bool has_indirect_jump; /* in its function, so data may point into the span */
	enum refusal refusal;   /* why it cannot be moved, or why no jump may replace it */
};

struct displace_request {
	struct extent least;   /* the bytes that must be displaced */
	uintptr_t system_call; /* the one system call that may be among them, or 0 */
};

/* Exactly one instruction, for a breakpoint. */
struct displaced displace_one(const struct code *code, struct arena *arena, uintptr_t address);

/*
 * The fewest instructions that cover the request and leave room for a jump, checked against the
 * function's jump tables, its landing pads and all short branches. If a short branch is the reason
 * for a refusal, `branch_end` is where that branch ends.
 */
struct displaced displace_for_jump(struct code *code, struct arena *arena,
				   const struct function *function, struct displace_request request,
				   uintptr_t *branch_end);

/*
 * Like displace_for_jump, for instructions that include `inner` and lie within `free`. It tries the
 * earliest start first.
 */
struct displaced displace_around(struct code *code, struct arena *arena, const struct insn *inner,
				 struct extent free);

/*
 * Refuses each range that a long branch or a pointer leads into. `ranges` is sorted and disjoint.
 */
void displaced_check_module(struct code *code, struct arena *arena, struct displaced *const *ranges,
			    size_t count);

/* The displaced instruction that starts at `address`, or NULL. */
struct moved_insn *displaced_insn_at(const struct displaced *displaced, uintptr_t address);
