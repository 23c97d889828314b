#include "stack/capture.h"

#include "os/vm.h"
#include "patch/probe.h"
#include "unwind/thunks.h"

#include "base/hit_path.h"

#define SPARE_STEPS 32
/* Its return address, a saved frame pointer, and the stored sp of a realigned frame. */
#define WORDS_PER_FRAME 3

const struct stack_mixer *stack_mixer;

static size_t word_capacity(size_t steps)
{
	return 1 + steps * WORDS_PER_FRAME;
}

static size_t walker_bytes(size_t steps)
{
	return word_capacity(steps) * (sizeof(struct stack_word) + sizeof(struct resume_point)) +
	       steps * sizeof(struct stack_step);
}

bool stack_walker_init(struct stack_walker *walker, uint32_t depth, bool checks_itself)
{
	const size_t steps = depth + SPARE_STEPS;

	if (steps > walker->step_capacity) {
		struct stack_word *words = vm_map_staggered(walker_bytes(steps));

		if (words == NULL)
			return false;
		vm_unmap(walker->words, walker_bytes(walker->step_capacity));
		walker->words = words;
		walker->resume_points = (struct resume_point *)(words + word_capacity(steps));
		walker->steps = (struct stack_step *)(walker->resume_points + word_capacity(steps));
		walker->step_capacity = steps;
	}
	walker->words[0].return_slot = (const uintptr_t *)UINTPTR_MAX;
	walker->resume_points[0] = (struct resume_point){.node = PROFILE_ROOT_WHOLE};
	walker->depth = depth;
	walker->checks_itself = checks_itself;
	stack_walker_forget(walker);
	stack_memory_init(&walker->memory);
	return true;
}

ALWAYS_INLINE uintptr_t change_in(const struct stack_word *word)
{
	return *word->return_slot ^ word->value;
}

/* The index of the innermost word outside `index` whose value has changed, or 0. */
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

ALWAYS_INLINE void remember_word(struct stack_walker *walker, size_t index,
				 const uintptr_t *return_slot)
{
	walker->words[index] = (struct stack_word){return_slot, *return_slot};
	walker->resume_points[index].is_frame = false;
}

/* For a signal frame, after the word of the interrupted pc: those that locate that pc's frame. */
static size_t remember_context(struct stack_walker *walker, size_t index, bool needs_bp)
{
	const uintptr_t *saved_pc = walker->words[index].return_slot;

	walker->resume_points[index].is_frame = false;
	remember_word(walker, ++index, saved_pc + context_distance(CPU_SP));
	if (needs_bp)
		remember_word(walker, ++index, saved_pc + context_distance(CPU_BP));
	return index;
}

/* Adds the walked frames below word `index` to the tree, and makes this the previous stack. */
ALWAYS_INLINE node_id insert_path(struct stack_walker *walker, struct cct *cct, size_t index,
				  const struct stack_step *step)
{
	struct resume_point point = walker->resume_points[index];
	const uintptr_t *callers_slot = walker->words[index].return_slot;

	while (step-- > walker->steps) {
		const struct compact_rule rule = step->rule;

		if (UNLIKELY(point.needs_bp) && rule.bp_words != 0) {
			remember_word(walker, ++index,
				      compact_rule_bp_slot(rule, step->frame.bp, callers_slot));
			point.needs_bp = false;
		}
		if (UNLIKELY(rule.kind == COMPACT_REALIGNED)) {
			remember_word(walker, ++index,
				      (const uintptr_t *)step->frame.bp - rule.words);
		} else if (UNLIKELY(rule.kind == COMPACT_SIGNAL)) {
			index = remember_context(walker, index, point.needs_bp);
			point.needs_bp = false;
		}
		if (LIKELY(step->site > SITE_UNRECORDED)) {
			point.node = cct_child(cct, point.node, step->site);
			point.depth++;
		} else if (step->site == SITE_UNRECORDED) {
			point.node = CCT_NO_ROOM;
		}
		callers_slot = step->frame.return_slot;
		point.bp = step->frame.bp;
		point.needs_bp |= compact_rule_uses_bp(rule);
		point.is_frame = true;
		walker->words[++index] = (struct stack_word){callers_slot, *callers_slot};
		walker->resume_points[index] = point;
	}
	walker->innermost = LIKELY(point.node != CCT_NO_ROOM) ? index : 0;
	return point.node;
}

ALWAYS_INLINE bool can_resume(const struct stack_walker *walker, size_t index,
			      struct frame_cursor frame)
{
	const struct resume_point *point = &walker->resume_points[index];

	return walker->words[index].return_slot == frame.return_slot &&
	       walker->words[index].value == *frame.return_slot && point->is_frame &&
	       (!point->needs_bp || point->bp == frame.bp);
}

/* The state of a walk that changes at a signal frame. */
struct crossing {
	struct frame_cursor frame;
	struct stack_span span;
	bool is_ascending;
};

/*
 * From a signal frame's step, makes the next step of the interrupted frame, and moves on to that
 * frame's caller. False if the DWARF walk is needed: it knows the library's own signals and stubs.
 */
COLD static bool cross_signal_frame(struct stack_walker *walker, struct stack_step *signal,
				    struct crossing *at)
{
	const uintptr_t *saved_pc = signal->frame.return_slot + 1 + signal->rule.words;

	if (signal->rule.words == 0 || signal == walker->steps || signal[-1].site == 0 ||
	    signal->site == 0 || !stack_span_reaches(&at->span, (uintptr_t)(saved_pc + 1)))
		return false;
	const uintptr_t sp = saved_pc[context_distance(CPU_SP)];
	const struct cached_frame site = frame_cache_get(PC_INTERRUPTED, *saved_pc);
	uintptr_t pc = *saved_pc;
	size_t pushed;

	if (site.ref == 0 || thunks_hold(pc) || sp % WORD_BYTES != 0 ||
	    (site.rule.kind == COMPACT_GUESSED &&
	     (WORD_BYTES == 4 || probe_original_pc(&pc, &pushed))) ||
	    (!stack_memory_is_own(&walker->memory, sp) && !vm_is_readable(sp)))
		return false;
	at->is_ascending = sp > (uintptr_t)saved_pc;
	at->span = stack_span_at(&walker->memory, sp);
	at->frame = (struct frame_cursor){(const uintptr_t *)sp - 1,
					  saved_pc[context_distance(CPU_BP)]};
	signal[1] = (struct stack_step){{saved_pc, at->frame.bp}, site.ref, site.rule};
	return compact_rule_follow(site.rule, &at->span, &at->frame);
}

/* Off the thread's own stack, words that a guess led to may be unmapped while the others stay. */
static bool has_guessed(const struct stack_walker *walker, const struct stack_step *end)
{
	for (const struct stack_step *step = walker->steps; step < end; step++)
		if (step->rule.kind == COMPACT_GUESSED)
			return true;
	return false;
}

/* For a walk that can go no further than the step before `end`, and whose words cannot be kept. */
static node_id insert_uncached(struct stack_walker *walker, struct cct *cct,
			       const struct stack_step *end, const struct registers *at_entry)
{
	const struct compact_rule last = end[-1].rule;

	if (last.kind == COMPACT_SIGNAL || last.kind == COMPACT_NONE)
		return stack_dwarf_call(walker, cct, at_entry);
	return stack_insert_steps(walker, cct,
				  last.kind == COMPACT_OUTERMOST ? PROFILE_ROOT_WHOLE
								 : PROFILE_ROOT_BROKEN,
				  (size_t)(end - walker->steps));
}

ALWAYS_INLINE node_id walk(struct stack_walker *walker, struct cct *cct, struct frame_cursor frame,
			   const struct registers *at_entry)
{
	struct stack_span span = stack_span_at(&walker->memory, (uintptr_t)frame.return_slot);
	const struct stack_step *const last_step = walker->steps + walker->step_capacity;
	const uint32_t callers = walker->depth - 1;
	struct stack_step *step = walker->steps;
	/* Only the thread's own stack is sure to be mapped where it was last time. */
	size_t index = LIKELY(span.is_own && walker->is_resumable) ? walker->innermost : 0;
	bool is_resumable = span.is_own;
	uint32_t depth = 0;

	for (;;) {
		while (walker->words[index].return_slot < frame.return_slot)
			index--;
		if (can_resume(walker, index, frame)) {
			const size_t changed = changed_word(walker->words, index);
			const size_t steps = (size_t)(step - walker->steps);

			if (LIKELY(changed == 0 &&
				   walker->resume_points[index].depth + depth <= callers &&
				   index + steps * WORDS_PER_FRAME <
					   word_capacity(walker->step_capacity)))
				break;
			index = changed > 0 ? changed - 1 : 0;
		}
		const struct cached_frame site =
			frame_cache_get(PC_RETURN_ADDRESS, *frame.return_slot);

		depth += site.ref != 0;
		if (UNLIKELY(depth > callers || step == last_step))
			return stack_insert_steps(walker, cct, PROFILE_ROOT_CUT,
						  (size_t)(step - walker->steps));
		*step++ = (struct stack_step){frame, site.ref, site.rule};
		if (LIKELY(compact_rule_follow(site.rule, &span, &frame)))
			continue;
		if (site.rule.kind == COMPACT_SIGNAL && depth < callers && step != last_step) {
			struct crossing crossing = {.span = span};

			if (!cross_signal_frame(walker, step - 1, &crossing))
				return stack_dwarf_call(walker, cct, at_entry);
			frame = crossing.frame;
			span = crossing.span;
			is_resumable &= crossing.is_ascending && span.is_own;
			index = is_resumable ? index : 0;
			depth++;
			step++;
			continue;
		}
		if (site.rule.kind != COMPACT_OUTERMOST ||
		    (!is_resumable && has_guessed(walker, step)))
			return insert_uncached(walker, cct, step, at_entry);
		index = 0;
		break;
	}
	walker->is_resumable = is_resumable;
	return insert_path(walker, cct, index, step);
}

static struct stack *walk_and_admit(struct stack_walker *walker, struct cct *cct,
				    struct frame_cursor frame, const struct registers *at_entry,
				    enum stack_tag tag)
{
	const node_id node = walk(walker, cct, frame, at_entry);
	const struct resume_point *point = &walker->resume_points[walker->innermost];

	/* Only a stack that insert_path kept has its words listed, as the cache needs them. */
	if (point->node != node ||
	    walker->words[walker->innermost].return_slot != frame.return_slot)
		return stack_init(&walker->walked, node, STACK_DEPTH_UNKNOWN);
	if (stack_cache_admits(walker->cache))
		stack_cache_add(walker->cache, frame, tag,
				&(struct walked_stack){&walker->words[1], walker->innermost,
						       point->needs_bp, node,
						       (uint16_t)point->depth});
	return stack_init(&walker->walked, node, (uint16_t)point->depth);
}

struct stack *stack_walk(struct stack_walker *walker, struct cct *cct, struct frame_cursor frame,
			 const struct registers *at_entry)
{
	const struct stack_mixer *mixer = LOAD_ACQUIRE(stack_mixer);

	return LIKELY(mixer == NULL) ? walk_and_admit(walker, cct, frame, at_entry, STACK_FINAL)
				     : mixer->of_call(walker, frame, at_entry);
}

struct stack *stack_find_native(struct stack_walker *walker, struct cct *cct,
				struct frame_cursor frame, const struct registers *at_entry)
{
	struct stack *stack = stack_cache_find(walker->cache, frame, STACK_UNMIXED);

	return LIKELY(stack != NULL) ? stack
				     : walk_and_admit(walker, cct, frame, at_entry, STACK_UNMIXED);
}

profile_ref stack_counters_slow(struct stack *stack, struct cct *cct, struct leaf leaf)
{
	const profile_ref ref = cct_counters(cct, stack->node, leaf);

	if (leaf.bucket >= STACK_BUCKETS)
		return ref;
	if (stack->probe != leaf.probe) {
		stack->probe = 0;
		SIGNAL_FENCE();
#pragma GCC unroll 16
		for (size_t i = 0; i < STACK_BUCKETS; i++)
			stack->counters[i] = 0;
		SIGNAL_FENCE();
		stack->probe = leaf.probe;
	}
	return stack->counters[leaf.bucket] = ref;
}
