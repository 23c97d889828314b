#include "script/script_stack.h"

#include "arch/vector_state.h"
#include "script/provisional_names.h"
#include "script/script_names.h"
#include "thread/ignore.h"
#include "thread/thread_tls.h"
#include "unwind/dwarf_walk.h"
#include "unwind/thunks.h"

#include "base/hit_path.h"

/* Most frames that a sample may have between itself and the interpreter. */
#define SAMPLE_REACH 256

static node_id insert_path(struct thread_state *thread, node_id parent, struct script_id id)
{
	struct script_state *state = thread->script;
	struct script_cache_entry *entry = script_cache(state, SCRIPT_SITE, id);

	if (entry->value == 0)
		entry->value = script_names_site(script_frame_record(script_language, id.first,
								     state->event_details != NULL,
								     &state->name),
						 (int)id.second, PROFILE_SITE_SCRIPT);
	if (entry->value == 0)
		return CCT_NO_ROOM;
	return cct_child(&thread->cct, parent, (profile_ref)entry->value);
}

static struct script_id frame_id(const struct script_state *state, size_t index)
{
	return (struct script_id){state->frames[index], (uintptr_t)state->lines[index]};
}

node_id script_node(struct thread_state *thread, size_t skipped, size_t depth)
{
	struct script_state *state = thread->script;
	const size_t capacity = skipped + depth + 1;
	size_t count =
		state->event_details != NULL
			? script_language->read_stack_in_hook(state->event_details, state->frames,
							      state->lines, capacity)
			: script_language->read_stack(state->frames, state->lines, capacity);
	const bool is_cut = count > skipped + depth;
	node_id node = is_cut ? PROFILE_ROOT_CUT : PROFILE_ROOT_WHOLE;
	const size_t shared = is_cut ? 0 : state->remembered_count;
	size_t level = 0;

	count -= is_cut;
	while (level < shared && count > skipped &&
	       script_same_id(state->remembered[level].id, frame_id(state, count - 1))) {
		level++;
		count--;
	}
	if (level > 0)
		node = state->remembered[level - 1].node;
	while (count-- > skipped) {
		node = insert_path(thread, node, frame_id(state, count));
		state->remembered[level++] =
			(struct script_frame){.id = frame_id(state, count), .node = node};
	}
	state->remembered_count = is_cut || node == CCT_NO_ROOM ? 0 : level;
	return node;
}

/* The interpreter's loop, or code that its compiler made and that has called into it. */
static bool runs_script(const struct script_language *language, uintptr_t pc, uintptr_t callee)
{
	return extent_holds(language->loop, pc) ||
	       (module_holds(language->module, callee) && module_at(pc) == NULL);
}

/* The loader calls malloc while it resizes the TLS, which the interpreter's functions read. */
static bool is_in_loader(uintptr_t pc)
{
	const struct module *module = module_at(pc);

	return module != NULL && module->is_loader;
}

bool script_is_beneath(ucontext_t *context)
{
	const struct script_language *language = LOAD_ACQUIRE(script_language);
	struct stack_memory memory;
	struct registers registers;
	struct dwarf_walk walk;
	uintptr_t callee = 0;
	size_t depth = 0;

	registers_from_context(&registers, context);
	stack_memory_init(&memory);
	if (this_thread()->ready != NULL)
		memory = this_thread()->ready->walker.memory;
	for (enum walk_result result = dwarf_walk_start(&walk, &memory, &registers, true);
	     language != NULL && result == WALK_ON && depth++ < SAMPLE_REACH &&
	     !is_in_loader(dwarf_walk_pc(&walk));
	     result = dwarf_walk_step(&walk)) {
		if (runs_script(language, dwarf_walk_pc(&walk), callee))
			return true;
		callee = dwarf_walk_pc(&walk);
	}
	return false;
}

struct graft {
	struct thread_state *thread;
	size_t native_frames;
	node_id node;
};

static void add_script_frames(void *context)
{
	struct graft *graft = context;
	struct thread_state *thread = graft->thread;

	if (script_state_of(thread, NULL) != NULL)
		graft->node =
			script_node(thread, 0, thread->walker.depth - 1 - graft->native_frames);
}

/* Under a breakpoint, the signal frame would make our calls look like a handler's. */
static void add_script_frames_ignoring(void *context)
{
	thread_ignore_begin();
	add_script_frames(context);
	thread_ignore_end();
}

/* Collects the native frames below the interpreter. False if there is none above this hit. */
static bool walk_to_script(struct stack_walker *walker, struct frame_cursor frame, size_t *count)
{
	const struct script_language *language = LOAD_ACQUIRE(script_language);
	struct stack_span span = stack_span_at(&walker->memory, (uintptr_t)frame.return_slot);
	uintptr_t callee = 0;

	for (*count = 0; language != NULL && *count + 1 < walker->depth;) {
		const uintptr_t pc = thunks_hold(*frame.return_slot)
					     ? thunk_return_address(*frame.return_slot)
					     : *frame.return_slot;
		const struct cached_frame site = frame_cache_get(PC_RETURN_ADDRESS, pc);

		if (runs_script(language, pc, callee))
			return true;
		if (!module_holds(language->module, pc) && is_in_loader(pc))
			return false;
		walker->steps[(*count)++].site = site.ref;
		if (!compact_rule_follow(site.rule, &span, &frame))
			return false;
		callee = pc;
	}
	return false;
}

static struct stack *graft_call(struct stack_walker *walker, struct frame_cursor frame,
				const struct registers *at_entry)
{
	struct graft graft = {.thread = CONTAINER_OF(walker, struct thread_state, walker)};
	struct cct *cct = &graft.thread->cct;

	if (walk_to_script(walker, frame, &graft.native_frames)) {
		/* A probed function's caller may have values in vector registers. */
		if (at_entry != NULL)
			vector_state_keep(add_script_frames_ignoring, &graft);
		else
			add_script_frames(&graft);
	}
	if (graft.node < PROFILE_ROOT_LIMIT)
		return stack_find_native(walker, cct, frame, at_entry);
	return stack_init(&walker->walked,
			  stack_insert_steps(walker, cct, graft.node, graft.native_frames),
			  STACK_DEPTH_UNKNOWN);
}

const struct stack_mixer script_stack_mixer = {.of_call = graft_call};
