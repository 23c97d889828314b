#include "script/script_stack.h"

#include "arch/vector_state.h"
#include "os/vm.h"
#include "script/provisional_names.h"
#include "script/script_names.h"
#include "stack/capture_dwarf.h"
#include "thread/ignore.h"
#include "thread/thread_current.h"
#include "unwind/dwarf_walk.h"
#include "unwind/thunks.h"

#include "base/hit_path.h"

/* Most frames that a sample may have between itself and the interpreter. */
#define SAMPLE_REACH 256

uint32_t script_session;

COLD struct script_state *script_state_renew(struct thread_state *thread)
{
	const struct script_language *language = LOAD_ACQUIRE(script_language);

	if (thread->script == NULL)
		thread->script = vm_map_staggered(sizeof(*thread->script));

	struct script_state *state = thread->script;

	if (state == NULL || language == NULL)
		return NULL;
	if (state->session != script_session || state->reuse_count != thread->reuse_count) {
		state->session = script_session;
		state->reuse_count = thread->reuse_count;
		state->pending_count = 0;
		state->language_generation = ~LOAD_ACQUIRE(*language->generation);
	}
	if (state->language_generation != LOAD_ACQUIRE(*language->generation)) {
		state->language_generation = LOAD_ACQUIRE(*language->generation);
		state->generation++;
		state->remembered_count = 0;
	}
	return state;
}

static node_id insert_path(struct thread_state *thread, node_id parent, struct script_id id)
{
	struct script_state *state = thread->script;
	struct script_cache_entry *entry = script_cache(state, SCRIPT_SITE, id);

	if (entry->value == 0)
		entry->value = script_names_site(script_frame_record(script_language, id.first,
								     state->event_details != NULL,
								     &state->name),
						 (int)id.second);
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
		state->remembered[level++] = (struct script_frame){frame_id(state, count), node};
	}
	state->remembered_count = is_cut || node == CCT_NO_ROOM ? 0 : level;
	return node;
}

static bool lies_in(uintptr_t pc, uintptr_t start, uintptr_t end)
{
	return pc - start < end - start;
}

/* The interpreter's loop, or code that its compiler made and that has called into it. */
static bool runs_script(const struct script_language *language, uintptr_t pc, uintptr_t callee)
{
	return lies_in(pc, language->loop_start, language->loop_end) ||
	       (lies_in(callee, language->code_start, language->code_end) && module_at(pc) == NULL);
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

struct mixed_stack {
	struct thread_state *thread;
	size_t native_frames;
	node_id node;
};

static void add_script_frames(void *context)
{
	struct mixed_stack *mixed = context;
	struct thread_state *thread = mixed->thread;

	if (script_state_of(thread, NULL) != NULL)
		mixed->node =
			script_node(thread, 0, thread->walker.depth - 1 - mixed->native_frames);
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
		if (!lies_in(pc, language->code_start, language->code_end) && is_in_loader(pc))
			return false;
		walker->steps[(*count)++].site = site.ref;
		if (!compact_rule_follow(site.rule, &span, &frame))
			return false;
		callee = pc;
	}
	return false;
}

static bool mix_stack(struct stack_walker *walker, struct frame_cursor frame, bool keeps_vectors,
		      node_id *node)
{
	struct mixed_stack mixed = {.thread = CONTAINER_OF(walker, struct thread_state, walker)};

	if (!walk_to_script(walker, frame, &mixed.native_frames))
		return false;
	if (keeps_vectors)
		vector_state_keep(add_script_frames_ignoring, &mixed);
	else
		add_script_frames(&mixed);
	if (mixed.node < PROFILE_ROOT_LIMIT)
		return false;
	*node = stack_insert_steps(walker, &mixed.thread->cct, mixed.node, mixed.native_frames);
	return true;
}

static void recount_pending(struct thread_state *thread)
{
	const struct script_state *state = thread->script;

	if (state->session != script_session || state->reuse_count != thread->reuse_count)
		return;
	for (size_t i = 0; i < state->pending_count; i++)
		thread->actions[state->pending[i].action->index].running++;
}

bool script_set_language(const struct script_language *language)
{
	if (language != NULL && !script_names_init())
		return false;
	provisional_names_forget();
	script_session++;
	thread_recount_script = recount_pending;
	STORE_RELEASE(script_language, language);
	STORE_RELEASE(stack_mixer, language != NULL ? mix_stack : NULL);
	/* Cached stacks lack the script's frames. */
	session_bump_generation();
	return true;
}
