#include "stack/capture_dwarf.h"

#include "session/session.h"
#include "unwind/dwarf_walk.h"

#include "base/hit_path.h"

/* Our own frames and signal frames do not count towards --depth, but a walk must end. */
#define MAX_HIDDEN_FRAMES 256

node_id stack_insert_steps(const struct stack_walker *walker, struct cct *cct, node_id node,
			   size_t count)
{
	while (count-- > 0) {
		const profile_ref site = walker->steps[count].site;

		if (site == SITE_UNRECORDED)
			return CCT_NO_ROOM;
		if (site != 0)
			node = cct_child(cct, node, site);
	}
	return node;
}

static struct walked_steps walk_dwarf(struct stack_walker *walker,
				      const struct registers *registers, bool is_exact,
				      uint32_t depth)
{
	struct dwarf_walk walk;
	enum walk_result result = dwarf_walk_start(&walk, &walker->memory, registers, is_exact);
	size_t hidden = 0;
	size_t count = 0;

	for (; result == WALK_ON; result = dwarf_walk_step(&walk)) {
		if (walk.is_ours && hidden++ < MAX_HIDDEN_FRAMES)
			continue;
		if (walk.is_ours || count == depth)
			return (struct walked_steps){count, PROFILE_ROOT_CUT};
		const enum pc_kind use = walk.is_exact ? PC_INTERRUPTED : PC_RETURN_ADDRESS;

		walker->steps[count].frame.return_slot =
			(const uintptr_t *)walk.state.registers.value[CPU_SP] - 1;
		walker->steps[count++].site = frame_cache_get(use, dwarf_walk_pc(&walk)).ref;
	}
	return (struct walked_steps){count, result == WALK_DONE ? PROFILE_ROOT_WHOLE
								: PROFILE_ROOT_BROKEN};
}

NOINLINE static struct walked_steps walk_from_here(struct stack_walker *walker, uint32_t depth)
{
	struct registers registers = {{0}};

	registers_capture(&registers);
	return walk_dwarf(walker, &registers, true, depth);
}

struct walked_steps stack_dwarf_steps(struct stack_walker *walker, const struct registers *at_entry)
{
	/* The probed function is a frame too. */
	const uint32_t callers = walker->depth - 1;

	if (at_entry == NULL)
		return walk_from_here(walker, callers);
	struct registers caller = *at_entry;

	caller.value[CPU_PC] = *(const uintptr_t *)caller.value[CPU_SP];
	caller.value[CPU_SP] += WORD_BYTES;
	return walk_dwarf(walker, &caller, false, callers);
}

node_id stack_dwarf_call(struct stack_walker *walker, struct cct *cct,
			 const struct registers *at_entry)
{
	const struct walked_steps steps = stack_dwarf_steps(walker, at_entry);

	return stack_insert_steps(walker, cct, steps.root, steps.count);
}

node_id stack_of_sample(struct stack_walker *walker, struct cct *cct,
			const struct registers *interrupted)
{
	const struct stack_mixer *mixer = LOAD_ACQUIRE(stack_mixer);
	const struct walked_steps steps =
		interrupted != NULL ? walk_dwarf(walker, interrupted, true, walker->depth)
				    : walk_from_here(walker, walker->depth);

	return mixer != NULL && mixer->of_sample != NULL
		       ? mixer->of_sample(walker, steps)
		       : stack_insert_steps(walker, cct, steps.root, steps.count);
}

/* By content, since a site can have two items. */
static bool same_stack(const struct store *store, profile_ref a, profile_ref b)
{
	while (a != b && a >= PROFILE_ROOT_LIMIT && b >= PROFILE_ROOT_LIMIT) {
		const struct profile_node *node_a = store_item(store, a);
		const struct profile_node *node_b = store_item(store, b);
		const struct profile_site *site_a = store_item(store, node_a->site);
		const struct profile_site *site_b = store_item(store, node_b->site);

		if (site_a->address != site_b->address || site_a->owner != site_b->owner)
			return false;
		a = node_a->parent;
		b = node_b->parent;
	}
	return a == b;
}

void stack_compare(const struct cct *cct, node_id one, node_id other)
{
	if (one != CCT_NO_ROOM && other != CCT_NO_ROOM &&
	    !same_stack(cct->store, cct->refs[one], cct->refs[other]))
		session_warn(WARN_WALKS_DIFFER);
}

void stack_check(struct stack_walker *walker, struct cct *cct, node_id node,
		 const struct registers *at_entry)
{
	if (LOAD_ACQUIRE(stack_mixer) == NULL)
		stack_compare(cct, node, stack_dwarf_call(walker, cct, at_entry));
}
