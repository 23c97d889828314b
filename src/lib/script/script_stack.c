#include "script/script_stack.h"

#include "arch/vector_state.h"
#include "os/syscall.h"
#include "script/provisional_names.h"
#include "script/script_names.h"
#include "stack/capture_dwarf.h"
#include "unwind/dwarf_walk.h"
#include "unwind/thunks.h"

#include "base/hit_path.h"

/* Most frames that a sample may have between itself and the interpreter. */
#define SAMPLE_REACH 256

const struct script_language *script_language;
uint32_t script_run;

RARE struct script_state *script_state_renew(struct recorder *recorder)
{
	const struct script_language *language = LOAD(script_language);

	if (recorder->script == NULL)
		recorder->script = sys_map_staggered(sizeof(*recorder->script));

	struct script_state *state = recorder->script;

	if (state == NULL || language == NULL)
		return NULL;
	if (state->run != script_run || state->tenancy != recorder->tenancy) {
		state->run = script_run;
		state->tenancy = recorder->tenancy;
		state->open_count = 0;
		state->language_generation = ~LOAD(*language->generation);
	}
	if (state->language_generation != LOAD(*language->generation)) {
		state->language_generation = LOAD(*language->generation);
		state->generation++;
		state->remembered_count = 0;
	}
	return state;
}

static tree_place descend(struct recorder *recorder, tree_place parent, struct script_id id)
{
	struct script_state *state = recorder->script;
	struct script_cache_entry *entry = script_cache(state, SCRIPT_SITE, id);

	if (entry->value == 0)
		entry->value = script_names_site(script_frame_record(script_language, id.first,
								     state->event_details != NULL,
								     &state->name),
						 (int)id.second);
	if (entry->value == 0)
		return TREE_NO_ROOM;
	return tree_child(&recorder->tree, parent, (profile_ref)entry->value);
}

static struct script_id frame_id(const struct script_state *state, size_t index)
{
	return (struct script_id){state->frames[index], (uintptr_t)state->lines[index]};
}

tree_place script_place(struct recorder *recorder, size_t skipped, size_t depth)
{
	struct script_state *state = recorder->script;
	const size_t capacity = skipped + depth + 1;
	size_t count =
		state->event_details != NULL
			? script_language->read_stack_in_hook(state->event_details, state->frames,
							      state->lines, capacity)
			: script_language->read_stack(state->frames, state->lines, capacity);
	const bool is_cut = count > skipped + depth;
	tree_place place = is_cut ? PROFILE_ROOT_CUT : PROFILE_ROOT_WHOLE;
	const size_t shared = is_cut ? 0 : state->remembered_count;
	size_t level = 0;

	count -= is_cut;
	while (level < shared && count > skipped &&
	       script_same_id(state->remembered[level].id, frame_id(state, count - 1))) {
		level++;
		count--;
	}
	if (level > 0)
		place = state->remembered[level - 1].place;
	while (count-- > skipped) {
		place = descend(recorder, place, frame_id(state, count));
		state->remembered[level++] = (struct script_frame){frame_id(state, count), place};
	}
	state->remembered_count = is_cut || place == TREE_NO_ROOM ? 0 : level;
	return place;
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

/* The loader calls the allocator while it mends thread-local storage, which interpreters use. */
static bool is_in_loader(uintptr_t pc)
{
	const struct module *module = module_at(pc);

	return module != NULL && module->is_loader;
}

bool script_is_beneath(ucontext_t *context)
{
	const struct script_language *language = LOAD(script_language);
	struct stack_memory memory;
	struct registers registers;
	struct walk walk;
	uintptr_t callee = 0;
	size_t depth = 0;

	registers_from_context(&registers, context);
	stack_memory_init(&memory);
	if (this_thread.ready != NULL)
		memory = this_thread.ready->walker.memory;
	for (enum walk_result result = walk_start(&walk, &memory, &registers, true);
	     language != NULL && result == WALK_ON && depth++ < SAMPLE_REACH &&
	     !is_in_loader(walk_pc(&walk));
	     result = walk_step(&walk)) {
		if (runs_script(language, walk_pc(&walk), callee))
			return true;
		callee = walk_pc(&walk);
	}
	return false;
}

struct graft {
	struct recorder *recorder;
	size_t native_frames;
	tree_place place;
};

static void graft_script(void *context)
{
	struct graft *graft = context;
	struct recorder *recorder = graft->recorder;

	if (script_state_of(recorder, NULL) != NULL)
		graft->place = script_place(recorder, 0,
					    recorder->walker.depth - 1 - graft->native_frames);
}

/* Under a breakpoint, the signal frame would make our calls look like a handler's. */
static void graft_script_ignoring(void *context)
{
	hit_ignore_begin();
	graft_script(context);
	hit_ignore_end();
}

/* Collects the native frames below the interpreter. False if there is none above this hit. */
static bool walk_to_script(struct stack_walker *walker, struct short_frame frame, size_t *count)
{
	const struct script_language *language = LOAD(script_language);
	struct stack_span span = stack_span_at(&walker->memory, (uintptr_t)frame.slot);
	uintptr_t callee = 0;

	for (*count = 0; language != NULL && *count + 1 < walker->depth;) {
		const uintptr_t pc =
			thunks_hold(*frame.slot) ? thunk_return_address(*frame.slot) : *frame.slot;
		const struct site site = sites_find(SITES_RETURNED_TO, pc);

		if (runs_script(language, pc, callee))
			return true;
		if (!lies_in(pc, language->code_start, language->code_end) && is_in_loader(pc))
			return false;
		walker->steps[(*count)++].site = site.ref;
		if (!shortcut_follow(site.shortcut, &span, &frame))
			return false;
		callee = pc;
	}
	return false;
}

static bool graft_stack(struct stack_walker *walker, struct short_frame frame, bool keeps_vectors,
			tree_place *place)
{
	struct graft graft = {.recorder = CONTAINER_OF(walker, struct recorder, walker)};

	if (!walk_to_script(walker, frame, &graft.native_frames))
		return false;
	if (keeps_vectors)
		vector_state_keep(graft_script_ignoring, &graft);
	else
		graft_script(&graft);
	if (graft.place < PROFILE_ROOT_LIMIT)
		return false;
	*place = stack_descend_steps(walker, &graft.recorder->tree, graft.place,
				     graft.native_frames);
	return true;
}

bool script_set_language(const struct script_language *language)
{
	if (language != NULL && !script_names_init())
		return false;
	script_sketches_forget();
	script_run++;
	PUBLISH(script_language, language);
	PUBLISH(stack_grafter, language != NULL ? graft_stack : NULL);
	/* Memos know nothing of the script's frames. */
	run_renew_token();
	return true;
}
