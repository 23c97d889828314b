/* A planned change to the code, and a set of them in order of address. Not for the hit path. */
#pragma once

#include "patch/batch.h"
#include "patch/displaced.h"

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
	struct patch *serves;          /* set if it only keeps a branch from hitting that probe */
	uintptr_t system_call;         /* set if it offers that instruction to `diverter` first */
	void (*diverter)(void);
	uintptr_t stub_offset; /* once the stubs are laid out */
};

struct patch_list {
	struct patch **patches;
	size_t count, capacity;
};

/* How many patches start at or before `address`. */
size_t patch_list_rank(const struct patch_list *list, uintptr_t address);

/* The patch must overlap no other. False for want of memory. */
bool patch_list_add(struct patch_list *list, struct arena *arena, struct patch *patch);

/* Runs displaced_check_module on the jumps that do, or do not, have a request. */
bool patch_list_check_jumps(const struct patch_list *list, struct code *code, struct arena *arena,
			    bool with_request);

static inline bool patch_is_breakpoint(const struct patch *patch)
{
	return patch->kind == PATCH_BREAKPOINT || patch->kind == PATCH_LEAPFROG;
}
