/* Planned changes to the code. Not for the hit path. */
#pragma once

#include "patch/displaced.h"
#include "patch/request.h"

enum patch_kind {
	PATCH_NONE,
	PATCH_JUMP,
	PATCH_BREAKPOINT,
	PATCH_LEAPFROG,
	PATCH_RETARGET, /* one long branch gets another distance */
};

struct patch {
	struct displaced displaced;
	enum patch_kind kind;
	struct probe_request *request; /* set if reaching the patch is a hit */
	struct patch *serves;          /* set if it only makes a branch bypass that probe */
	uintptr_t system_call;         /* set if `diverter` runs before that instruction */
	void (*diverter)(void);
	uintptr_t stub_offset; /* once the stubs are laid out */
};

struct patch_list {
	struct patch **patches;
	size_t count, capacity;
};

/* The patches for one module, in order of address. */
struct plan {
	struct code code;
	struct arena *arena;
	struct patch_list list;
};

/* The patch at a function's entry. */
struct entry_patch {
	struct patch patch;
	struct function function;
};

/* Cancels a patch, and reports that in the request that it belongs to or serves. */
void patch_drop(struct patch *patch, enum refusal why);

/* How many patches start at or before `address`. */
size_t patch_list_rank(const struct patch_list *list, uintptr_t address);

/* The patch must overlap no other. False for want of memory. */
bool patch_list_add(struct patch_list *list, struct arena *arena, struct patch *patch);

/* Runs displaced_check_module on the jumps with, or on those without, a request. */
bool patch_list_check_jumps(const struct patch_list *list, struct code *code, struct arena *arena,
			    bool with_request);

static inline bool patch_is_breakpoint(const struct patch *patch)
{
	return patch->kind == PATCH_BREAKPOINT || patch->kind == PATCH_LEAPFROG;
}
