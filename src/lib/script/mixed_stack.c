#include "script/mixed_stack.h"

#include "script/script_names.h"
#include "script/script_state.h"
#include "stack/capture.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

/* In place of a site's ref. No item has these. */
enum {
	SITE_NO_ROOM,
	SITE_HIDDEN,
	SITE_UNREADABLE,
};

/* No ref has this bit. */
#define EDGE_HAS_ANCHOR (1U << 31)
/* A host that is no native step: the script's frame goes above them all. */
#define ABOVE_ALL UINT32_MAX
/* If so many stacks cannot be read before any can, the language has its layout wrong. */
#define FAILURES_TO_GIVE_UP 100

static struct {
	uint32_t session_of_success;
	uint32_t session, failures;
} reliability;

/* ---- The script's frames ---- */

COLD static profile_ref name_site(struct script_state *state,
				  const struct script_language *language, struct script_id id)
{
	int line = 0;

	/* Unlike a frame, what it points to may have been freed, and its page unmapped. */
	pages_forget(&state->mixing.fresh_pages);
	switch (language->name_step(id, &state->mixing.fresh_pages, &state->name, &line)) {
	case SCRIPT_NAMED:
		STORE_RELEASE(reliability.session_of_success, script_session);
		return script_names_site(script_names_frame(&state->name), line,
					 PROFILE_SITE_MIXED);
	case SCRIPT_HIDDEN:
		return SITE_HIDDEN;
	default:
		return SITE_UNREADABLE;
	}
}

/* 0 when there is no memory, and then for every longer path too. */
ALWAYS_INLINE uint32_t longer_path(struct mixing_state *mixing, uint32_t path, uint32_t edge)
{
	const uint32_t known = path != 0 ? edge_table_find(&mixing->paths, path, edge) : 0;

	if (LIKELY(known != 0) || path == 0)
		return known;
	const uint32_t fresh = PROFILE_ROOT_LIMIT + mixing->path_count++;

	return edge_table_set(&mixing->paths, path, edge, fresh) ? fresh : 0;
}

ALWAYS_INLINE uint32_t anchor_bit(const struct script_step *step)
{
	return step->anchor != 0 ? EDGE_HAS_ANCHOR : 0;
}

enum reading_result {
	READ_SOME,
	READ_NONE,
	READ_FAILED,
	READ_NO_ROOM,
};

/* Makes the `count` steps the remembered stack. */
ALWAYS_INLINE enum reading_result remember(struct script_state *state,
					   const struct script_language *language, size_t count,
					   enum profile_root root)
{
	const size_t shared = state->remembered_root == root ? state->remembered_count : 0;
	const struct script_step *step = state->steps + count;
	struct script_frame *frame = state->remembered;

	for (const struct script_frame *end = frame + MIN_OF(shared, count);
	     frame < end && script_same_id(frame->id, step[-1].id) &&
	     (frame->edge & EDGE_HAS_ANCHOR) == anchor_bit(step - 1);
	     frame++)
		step--;
	state->remembered_root = root;
	state->remembered_count = (size_t)(frame - state->remembered);
	for (; step-- > state->steps; frame++) {
		struct script_cache_entry *entry = script_cache(state, SCRIPT_SITE, step->id);
		const profile_ref site = LIKELY(entry->value != 0)
						 ? (profile_ref)entry->value
						 : name_site(state, language, step->id);
		const uint32_t edge = site | anchor_bit(step);

		if (UNLIKELY(site == SITE_NO_ROOM || site == SITE_UNREADABLE))
			return site == SITE_NO_ROOM ? READ_NO_ROOM : READ_FAILED;
		entry->value = site;
		*frame = (struct script_frame){
			step->id,
			longer_path(&state->mixing,
				    frame > state->remembered ? frame[-1].node : root, edge),
			edge, 0};
	}
	state->remembered_count = count;
	return READ_SOME;
}

ALWAYS_INLINE enum reading_result read_script(struct thread_state *thread, bool is_interrupted)
{
	const struct script_language *language = LOAD_ACQUIRE(script_language);
	struct script_state *state = script_state_of(thread, NULL);

	if (UNLIKELY(language == NULL || language->read_steps == NULL))
		return READ_NONE;
	if (UNLIKELY(state == NULL))
		return READ_NO_ROOM;
	/* A frame that a call finds in use is mapped. An interrupted list may lead to a dead one.
	 */
	struct readable_pages *pages =
		is_interrupted ? &state->mixing.fresh_pages : &state->mixing.lasting_pages;
	const size_t depth = thread->walker.depth;

	if (is_interrupted)
		pages_forget(pages);

	const size_t last_count = state->mixing.whole_steps;

	state->mixing.whole_steps = 0;

	const size_t count = language->read_steps(&(struct script_reading){
		state->steps, depth + 1, pages, last_count, &state->mixing.stamp, is_interrupted});

	if (count == SCRIPT_SAME_STEPS) {
		state->mixing.whole_steps = last_count;
		return READ_SOME;
	}
	if (count == 0 || UNLIKELY(count == SCRIPT_NO_STEPS))
		return count == 0 ? READ_NONE : READ_FAILED;

	const enum reading_result result =
		remember(state, language, MIN_OF(count, depth),
			 count > depth ? PROFILE_ROOT_CUT : PROFILE_ROOT_WHOLE);

	if (LIKELY(result == READ_SOME && count <= depth))
		state->mixing.whole_steps = count;
	return result;
}

COLD static void give_up_at_length(void)
{
	if (EXCHANGE(reliability.session, script_session) != script_session)
		STORE_RELEASE(reliability.failures, 0);
	if (FETCH_ADD(reliability.failures, 1) + 1 != FAILURES_TO_GIVE_UP)
		return;
	STORE_RELEASE(stack_mixer, NULL);
	record_note(PROFILE_NOTE_WARNING, "this interpreter's frames are not laid out as its "
					  "version's should be: stacks are native");
}

/* The native stack, with a mark beneath it that the script's frames are missing. */
COLD static node_id mark_failure(struct thread_state *thread, node_id native)
{
	if (LOAD_ACQUIRE(reliability.session_of_success) != script_session) {
		give_up_at_length();
		return native;
	}
	script_name_set(&thread->script->name, "[unreadable script frames]");

	const profile_ref site =
		script_names_site(script_names_frame(&thread->script->name), 0, PROFILE_SITE_MIXED);

	return site != 0 ? cct_child(&thread->cct, native, site) : CCT_NO_ROOM;
}

/* ---- Merging ---- */

static bool holds_anchor(const struct stack_step *step, uintptr_t anchor)
{
	return (uintptr_t)step[0].frame.return_slot < anchor &&
	       anchor < (uintptr_t)step[1].frame.return_slot;
}

static bool is_loop(const struct thread_state *thread, const struct stack_step *step)
{
	const struct script_language *language = LOAD_ACQUIRE(script_language);

	if (step->site <= SITE_UNRECORDED || language == NULL)
		return false;
	const struct profile_site *site = thread_item(thread, step->site);

	return site->owner == language->module->record &&
	       extent_holds(language->loop, (uintptr_t)site->address + language->module->bias);
}

/* The first native step from `first` outwards that is the anchor's, or ABOVE_ALL. */
static uint32_t find_host(const struct thread_state *thread, struct walked_steps native,
			  uint32_t first, uintptr_t anchor)
{
	for (uint32_t i = first; i < native.count; i++) {
		const struct stack_step *step = &thread->walker.steps[i];

		if (anchor == SCRIPT_ANCHOR_UNKNOWN
			    ? is_loop(thread, step)
			    : i + 1 < native.count && holds_anchor(step, anchor))
			return i;
	}
	return ABOVE_ALL;
}

/* Sets the host of each remembered frame. False if some anchor lies in no frame of a whole stack.
 */
static bool find_hosts(const struct thread_state *thread, struct walked_steps native)
{
	const struct script_state *state = thread->script;
	const size_t count = state->remembered_count;
	uint32_t last_host = ABOVE_ALL;
	bool are_all_found = true;

	for (size_t i = 0, hosted = 0; i < count; i++) {
		const uintptr_t anchor = state->steps[i].anchor;

		if (anchor == 0 && i + 1 < count)
			continue;
		/* ABOVE_ALL wraps to the first step. */
		const uint32_t host = find_host(thread, native, last_host + 1,
						anchor != 0 ? anchor : SCRIPT_ANCHOR_UNKNOWN);

		if (host != ABOVE_ALL)
			last_host = host;
		else if (native.root != PROFILE_ROOT_WHOLE)
			last_host = (uint32_t)native.count;
		else
			are_all_found &= anchor <= SCRIPT_ANCHOR_UNKNOWN;
		for (; hosted <= i; hosted++)
			state->remembered[count - 1 - hosted].host = last_host;
	}
	return are_all_found;
}

/* Adds the walker's steps and the remembered frames to the tree. */
static node_id merge(struct thread_state *thread, struct walked_steps native)
{
	const struct script_state *state = thread->script;
	const struct script_frame *frame = state->remembered;
	const struct script_frame *const end = frame + state->remembered_count;
	node_id node = native.root == PROFILE_ROOT_WHOLE ? state->remembered_root : native.root;

	for (size_t i = native.count;;) {
		for (; frame < end && (i == 0 || frame->host >= i - 1); frame++)
			if ((frame->edge & ~EDGE_HAS_ANCHOR) != SITE_HIDDEN)
				node = cct_child(&thread->cct, node,
						 frame->edge & ~EDGE_HAS_ANCHOR);
		if (i == 0)
			return node;
		const profile_ref site = thread->walker.steps[--i].site;

		if (site == SITE_UNRECORDED)
			return CCT_NO_ROOM;
		if (site != 0)
			node = cct_child(&thread->cct, node, site);
	}
}

/* ---- Calls and samples ---- */

/* Every frame, since the stack cache and the previous stack do not say where frames lie. */
static struct walked_steps walk_natively(struct stack_walker *walker, struct frame_cursor frame,
					 const struct registers *at_entry)
{
	struct stack_span span = stack_span_at(&walker->memory, (uintptr_t)frame.return_slot);

	for (size_t count = 0, depth = 0;;) {
		const struct cached_frame site =
			frame_cache_get(PC_RETURN_ADDRESS, *frame.return_slot);

		depth += site.ref != 0;
		if (depth >= walker->depth || count == walker->step_capacity)
			return (struct walked_steps){count, PROFILE_ROOT_CUT};
		walker->steps[count++] = (struct stack_step){frame, site.ref, site.rule};
		if (compact_rule_follow(site.rule, &span, &frame))
			continue;
		if (site.rule.kind == COMPACT_SIGNAL || site.rule.kind == COMPACT_NONE)
			return stack_dwarf_steps(walker, at_entry);
		return (struct walked_steps){count, site.rule.kind == COMPACT_OUTERMOST
							    ? PROFILE_ROOT_WHOLE
							    : PROFILE_ROOT_BROKEN};
	}
}

NOINLINE static node_id add_mixed(struct thread_state *thread, struct frame_cursor frame,
				  const struct registers *at_entry, node_id native, uint32_t path)
{
	const struct walked_steps steps = walk_natively(&thread->walker, frame, at_entry);

	(void)find_hosts(thread, steps);

	const node_id node = merge(thread, steps);

	if (path != 0 && node != CCT_NO_ROOM)
		(void)edge_table_set(&thread->script->mixing.nodes, native, path, node);
	return node;
}

/* --check-stacks. */
COLD static void check(struct thread_state *thread, const struct registers *at_entry, node_id node)
{
	const struct walked_steps steps = stack_dwarf_steps(&thread->walker, at_entry);

	if (find_hosts(thread, steps))
		stack_compare(&thread->cct, node, merge(thread, steps));
	else
		session_warn(WARN_WALKS_DIFFER);
}

/* The stack of the remembered frames and a native stack. It keeps the counters last found there. */
ALWAYS_INLINE struct stack *find_mixed(struct thread_state *thread, struct frame_cursor frame,
				       const struct registers *at_entry, node_id native)
{
	struct script_state *state = thread->script;
	const uint32_t path = state->remembered[state->remembered_count - 1].node;
	struct recent_mixed_stack *recent =
		&state->mixing.recent[hash32_pair(native, path) % RECENT_MIXED_STACKS];

	if (LIKELY(recent->native == native && recent->path == path &&
		   recent->thread == thread->cct.thread))
		return &recent->stack;
	node_id node = edge_table_find(&state->mixing.nodes, native, path);

	if (node == CCT_NO_ROOM)
		node = add_mixed(thread, frame, at_entry, native, path);
	recent->native = CCT_NO_ROOM;
	SIGNAL_FENCE();
	recent->path = path;
	recent->thread = thread->cct.thread;
	stack_init(&recent->stack, node, STACK_DEPTH_UNKNOWN);
	SIGNAL_FENCE();
	if (path != 0 && node != CCT_NO_ROOM)
		recent->native = native;
	return &recent->stack;
}

static struct stack *mix_call(struct stack_walker *walker, struct frame_cursor frame,
			      const struct registers *at_entry)
{
	struct thread_state *thread = CONTAINER_OF(walker, struct thread_state, walker);
	struct stack *native = stack_find_native(walker, &thread->cct, frame, at_entry);
	const enum reading_result result =
		LIKELY(native->node != CCT_NO_ROOM) ? read_script(thread, false) : READ_NONE;

	if (LIKELY(result == READ_SOME)) {
		struct stack *mixed = find_mixed(thread, frame, at_entry, native->node);

		if (UNLIKELY(walker->checks_itself))
			check(thread, at_entry, mixed->node);
		return mixed;
	}
	if (result == READ_NONE)
		return native;
	const node_id node =
		result == READ_FAILED ? mark_failure(thread, native->node) : CCT_NO_ROOM;

	return stack_init(&walker->walked, node, STACK_DEPTH_UNKNOWN);
}

static node_id mix_sample(struct stack_walker *walker, struct walked_steps native)
{
	struct thread_state *thread = CONTAINER_OF(walker, struct thread_state, walker);
	const enum reading_result result = read_script(thread, true);

	if (result == READ_NO_ROOM)
		return CCT_NO_ROOM;
	if (result == READ_SOME) {
		(void)find_hosts(thread, native);
		return merge(thread, native);
	}
	const node_id node = stack_insert_steps(walker, &thread->cct, native.root, native.count);

	return result == READ_FAILED ? mark_failure(thread, node) : node;
}

const struct stack_mixer mixed_stack_mixer = {mix_call, mix_sample};
