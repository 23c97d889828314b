#include "stack/capture_dwarf.h"

#include "session/session.h"
#include "unwind/dwarf_walk.h"

#include "base/hit_path.h"

/* Our own frames and signal frames do not count towards --depth, but a walk must end. */
#define MOST_HIDDEN_FRAMES 256

tree_place stack_descend_steps(const struct stack_walker *walker, struct tree *tree,
			       tree_place place, size_t count)
{
	while (count-- > 0) {
		const profile_ref site = walker->steps[count].site;

		if (site == SITE_UNRECORDED)
			return TREE_NO_ROOM;
		if (site != 0)
			place = tree_child(tree, place, site);
	}
	return place;
}

static tree_place walk_plainly(struct stack_walker *walker, struct tree *tree,
			       const struct registers *registers, bool is_exact, uint32_t depth)
{
	struct walk walk;
	enum walk_result result = walk_start(&walk, &walker->memory, registers, is_exact);
	size_t hidden = 0;
	size_t count = 0;

	for (; result == WALK_ON; result = walk_step(&walk)) {
		if (walk.is_ours && hidden++ < MOST_HIDDEN_FRAMES)
			continue;
		if (walk.is_ours || count == depth)
			return stack_place_steps(walker, tree, PROFILE_ROOT_CUT, count);
		const enum site_use use = walk.is_exact ? SITES_INTERRUPTED : SITES_RETURNED_TO;

		walker->steps[count++].site = sites_find(use, walk_pc(&walk)).ref;
	}
	return stack_place_steps(walker, tree,
				 result == WALK_DONE ? PROFILE_ROOT_WHOLE : PROFILE_ROOT_BROKEN,
				 count);
}

NOINLINE static tree_place walk_from_here(struct stack_walker *walker, struct tree *tree,
					  uint32_t depth)
{
	struct registers registers = {{0}};

	walk_capture(&registers);
	return walk_plainly(walker, tree, &registers, true, depth);
}

tree_place stack_plain_call(struct stack_walker *walker, struct tree *tree,
			    const struct registers *at_entry)
{
	/* The probed function is a frame too. */
	const uint32_t callers = walker->depth - 1;

	if (at_entry == NULL)
		return walk_from_here(walker, tree, callers);
	struct registers caller = *at_entry;

	caller.value[CPU_PC] = *(const uintptr_t *)caller.value[CPU_SP];
	caller.value[CPU_SP] += WORD_BYTES;
	return walk_plainly(walker, tree, &caller, false, callers);
}

tree_place stack_of_sample(struct stack_walker *walker, struct tree *tree,
			   const struct registers *interrupted)
{
	return interrupted != NULL ? walk_plainly(walker, tree, interrupted, true, walker->depth)
				   : walk_from_here(walker, tree, walker->depth);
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

void stack_check(struct stack_walker *walker, struct tree *tree, tree_place place,
		 const struct registers *at_entry)
{
	if (LOAD(stack_grafter) != NULL)
		return;
	const tree_place plain = stack_plain_call(walker, tree, at_entry);

	if (place != TREE_NO_ROOM && plain != TREE_NO_ROOM &&
	    !same_stack(tree->store, tree->refs[place], tree->refs[plain]))
		run_warn(WARN_WALKS_DIFFER);
}
