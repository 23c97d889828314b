#include "stack/capture.h"

#include "os/syscall.h"
#include "stack/capture_dwarf.h"

#include "base/hit_path.h"

#define SPARE_STEPS 32
/* Its return address, a saved frame pointer, and the stored sp of a realigned frame. */
#define WORDS_PER_FRAME 3

__typeof__(stack_grafter) stack_grafter;

static size_t word_capacity(size_t steps)
{
	return 1 + steps * WORDS_PER_FRAME;
}

static size_t walker_bytes(size_t steps)
{
	return word_capacity(steps) * (sizeof(struct stack_word) + sizeof(struct stack_joint)) +
	       steps * sizeof(struct stack_step);
}

bool stack_walker_init(struct stack_walker *walker, uint32_t depth, bool checks_itself)
{
	const size_t steps = depth + SPARE_STEPS;

	if (walker->memos == NULL)
		walker->memos = sys_map(sizeof(*walker->memos));
	if (walker->memos == NULL)
		return false;
	if (steps > walker->step_capacity) {
		struct stack_word *words = sys_map_staggered(walker_bytes(steps));

		if (words == NULL)
			return false;
		sys_unmap(walker->words, walker_bytes(walker->step_capacity));
		walker->words = words;
		walker->joints = (struct stack_joint *)(words + word_capacity(steps));
		walker->steps = (struct stack_step *)(walker->joints + word_capacity(steps));
		walker->step_capacity = steps;
	}
	walker->words[0].slot = (const uintptr_t *)UINTPTR_MAX;
	walker->joints[0] = (struct stack_joint){.place = PROFILE_ROOT_WHOLE};
	walker->depth = depth;
	walker->checks_itself = checks_itself;
	stack_walker_forget(walker);
	stack_memory_init(&walker->memory);
	return true;
}

ALWAYS_INLINE uintptr_t change_in(const struct stack_word *word)
{
	return *word->slot ^ word->value;
}

/* The index of the innermost word below `index` that no longer holds, or 0. */
ALWAYS_INLINE size_t changed_word(const struct stack_word *words, size_t index)
{
	const struct stack_word *word = &words[index - 1];

	while (word >= words + 4 && (change_in(word) | change_in(word - 1) | change_in(word - 2) |
				     change_in(word - 3)) == 0)
		word -= 4;
	while (word > words && change_in(word) == 0)
		word--;
	return (size_t)(word - words);
}

ALWAYS_INLINE void remember_word(struct stack_walker *walker, size_t index, const uintptr_t *slot)
{
	walker->words[index] = (struct stack_word){slot, *slot};
	walker->joints[index].is_frame = false;
}

/* Adds the walked frames below the remembered word `index`, to the tree and to the memory. */
ALWAYS_INLINE tree_place descend(struct stack_walker *walker, struct tree *tree, size_t index,
				 const struct stack_step *step)
{
	struct stack_joint joint = walker->joints[index];
	const uintptr_t *callers_slot = walker->words[index].slot;

	while (step-- > walker->steps) {
		const struct shortcut shortcut = step->shortcut;

		if (UNLIKELY(joint.needs_bp) && shortcut.bp_words != 0) {
			remember_word(walker, ++index,
				      shortcut_bp_slot(shortcut, step->frame.bp, callers_slot));
			joint.needs_bp = false;
		}
		if (UNLIKELY(shortcut.kind == SHORTCUT_REALIGNED))
			remember_word(walker, ++index,
				      (const uintptr_t *)step->frame.bp - shortcut.words);
		if (LIKELY(step->site > SITE_UNRECORDED)) {
			joint.place = tree_child(tree, joint.place, step->site);
			joint.depth++;
		} else if (step->site == SITE_UNRECORDED) {
			joint.place = TREE_NO_ROOM;
		}
		callers_slot = step->frame.slot;
		joint.bp = step->frame.bp;
		joint.needs_bp |= shortcut_uses_bp(shortcut);
		joint.is_frame = true;
		walker->words[++index] = (struct stack_word){callers_slot, *callers_slot};
		walker->joints[index] = joint;
	}
	walker->innermost = LIKELY(joint.place != TREE_NO_ROOM) ? index : 0;
	return joint.place;
}

ALWAYS_INLINE bool could_join(const struct stack_walker *walker, size_t index,
			      struct short_frame frame)
{
	const struct stack_joint *joint = &walker->joints[index];

	return walker->words[index].slot == frame.slot &&
	       walker->words[index].value == *frame.slot && joint->is_frame &&
	       (!joint->needs_bp || joint->bp == frame.bp);
}

ALWAYS_INLINE tree_place walk(struct stack_walker *walker, struct tree *tree,
			      struct short_frame frame, const struct registers *at_entry)
{
	struct stack_span span = stack_span_at(&walker->memory, (uintptr_t)frame.slot);
	const struct stack_step *const last_step = walker->steps + walker->step_capacity;
	const uint32_t callers = walker->depth - 1;
	struct stack_step *step = walker->steps;
	/* Only the thread's own stack is sure to be mapped where it was last time. */
	size_t index = LIKELY(span.is_own) ? walker->innermost : 0;
	uint32_t depth = 0;

	for (;;) {
		while (walker->words[index].slot < frame.slot)
			index--;
		if (could_join(walker, index, frame)) {
			const size_t changed = changed_word(walker->words, index);
			const size_t steps = (size_t)(step - walker->steps);

			if (LIKELY(changed == 0 && walker->joints[index].depth + depth <= callers &&
				   index + steps * WORDS_PER_FRAME <
					   word_capacity(walker->step_capacity)))
				return descend(walker, tree, index, step);
			index = changed > 0 ? changed - 1 : 0;
		}
		const struct site site = sites_find(SITES_RETURNED_TO, *frame.slot);

		depth += site.ref != 0;
		if (UNLIKELY(depth > callers || step == last_step))
			return stack_place_steps(walker, tree, PROFILE_ROOT_CUT,
						 (size_t)(step - walker->steps));
		*step++ = (struct stack_step){frame, site.ref, site.shortcut};
		if (LIKELY(shortcut_follow(site.shortcut, &span, &frame)))
			continue;
		if (site.shortcut.kind == SHORTCUT_SIGNAL || site.shortcut.kind == SHORTCUT_NONE)
			return stack_plain_call(walker, tree, at_entry);
		const bool is_whole = site.shortcut.kind == SHORTCUT_OUTERMOST;

		if (is_whole && span.is_own)
			return descend(walker, tree, 0, step);
		return stack_place_steps(walker, tree,
					 is_whole ? PROFILE_ROOT_WHOLE : PROFILE_ROOT_BROKEN,
					 (size_t)(step - walker->steps));
	}
}

struct stack *stack_walk(struct stack_walker *walker, struct tree *tree, struct short_frame frame,
			 const struct registers *at_entry, uint32_t pick)
{
	const __typeof__(stack_grafter) grafter = LOAD(stack_grafter);

	walker->walked = (struct stack){.depth = STACK_DEPTH_UNKNOWN};
	if (UNLIKELY(grafter != NULL) &&
	    grafter(walker, frame, at_entry != NULL, &walker->walked.place))
		return &walker->walked;
	walker->walked.place = walk(walker, tree, frame, at_entry);

	const struct stack_joint *joint = &walker->joints[walker->innermost];

	/* Only a stack that was just remembered is known to follow from its words alone. */
	if (grafter != NULL || joint->place != walker->walked.place ||
	    walker->words[walker->innermost].slot != frame.slot)
		return &walker->walked;
	walker->walked.depth = (uint16_t)joint->depth;
	if (!joint->needs_bp || frame.bp != 0)
		memo_offer(walker->memos, pick, &walker->words[1], walker->innermost,
			   joint->needs_bp ? frame.bp : 0, walker->walked);
	return &walker->walked;
}
