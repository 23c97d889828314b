/*
 * Turns patches into the machine code of their stubs. Sizes do not depend on addresses, so a first
 * pass without memory lays the stubs out, and a second one writes them. Not for the hit path.
 */
#pragma once

#include "patch/patch.h"
#include "patch/stub_region.h"

/* The stack that a diverted system call leaves alone, below the program's stack pointer. */
#define RED_ZONE_BYTES 128

struct emitter {
	const struct code *code;
	uint8_t *stubs;              /* NULL in the first pass */
	struct pc_map_entry *pc_map; /* NULL in the first pass */
	size_t size, pc_map_count;
	bool is_out_of_reach; /* some distance did not fit; the caller clears it */
};

/*
 * Appends the patch's stub, and sets its offsets. If the patch has a `diverter`, the stub skips the
 * red zone, pushes the address that follows the system call, and calls it. The diverter pops both.
 * It returns normally to have the system call made, or JUMP_BYTES further on if it has made the
 * call.
 */
void relocate_patch(struct emitter *emitter, struct patch *patch);

/* Where the moved instructions of a patch begin. */
static inline uintptr_t relocate_resume(const uint8_t *stubs, const struct patch *patch)
{
	return (uintptr_t)stubs + patch->displaced.insns[0].offset;
}

/* Where a moved direct jump or call is to lead. */
uintptr_t relocate_target(const uint8_t *stubs, const struct patch *patch,
			  const struct moved_insn *moved);
