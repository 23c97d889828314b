#include "instrument/instrument.h"

#include <errno.h>

#include "hit/control.h"
#include "hit/probe_state.h"
#include "instrument/apply.h"
#include "instrument/fragments.h"
#include "instrument/hooks.h"
#include "instrument/lock.h"
#include "instrument/match.h"
#include "instrument/probe_records.h"
#include "modules/debug_frame.h"
#include "modules/loaded.h"
#include "modules/loaded_elf.h"
#include "os/recycler.h"
#include "patch/permission.h"
#include "unwind/inferred_rules.h"
#include "writer/hold_file.h"

/* The arguments and the result of a public function, passed through the lock's callback. */
struct instrument_call {
	const struct options *options;
	const struct module *module;
	const char *name;
	hit_hook *hook;
	int result;
};

static struct instrument_pass pass;
static struct recycler module_states;

static void (*load_watcher)(const struct module *module);

static void on_initializer(const struct registers *at_entry);

/* ---- One pass over the modules ---- */

static void forget(struct module *module)
{
	struct module_state *state = module->state;

	hit_forget_range(module->start, module->end);
	if (state == NULL)
		return;
	if (pass.options != NULL && state->recorded_pass == pass.number)
		probe_records_end_module(module);
	apply_note_unloaded(module);
	module->debug_frame = NULL;
	arena_deinit(&state->arena);
	arena_deinit(&state->applied_arena);
	module->state = NULL;
	recycler_give_back(&module_states, state);
}

/* `are_new` says that the loader has only just mapped the modules that are not yet known. */
static bool list_modules(bool are_new)
{
	bool is_whole = loaded_refresh(forget);

	for (size_t i = 0; i < loaded_count(); i++) {
		struct module *module = loaded_get(i);

		if (module->state != NULL || module->is_ours)
			continue;
		module->state = recycler_take(&module_states, sizeof(struct module_state));
		if (module->state == NULL) {
			is_whole = false;
			continue;
		}
		module->state->is_unrelocated = are_new;
		module->has_not_run = are_new;
		inferred_rules_build(module);
		apply_note_loaded(module);
	}
	return is_whole;
}

static void for_each_module(void (*step)(struct module *module))
{
	for (size_t i = 0; i < loaded_count(); i++)
		if (loaded_get(i)->state != NULL)
			step(loaded_get(i));
}

static void record(struct module *module)
{
	struct module_state *state = module->state;

	if (pass.options == NULL || state->recorded_pass == pass.number)
		return;
	state->recorded_pass = pass.number;
	probe_records_add_module(module);
	hold_file(module->record, module->path);
	hooks_want_own(module, pass.options);
	if (module->has_not_run && load_watcher != NULL)
		load_watcher(module);
}

/* A resolver cannot run, and code that the loader will write to cannot be moved, before then. */
static bool needs_relocation(const struct module *module, const struct rule_match *match)
{
	return module->state->is_unrelocated && !match->is_dropped &&
	       (match->is_ifunc || module->has_text_relocations);
}

static bool put_off_until_relocated(const struct module *module, const struct rule_match *matches)
{
	while (matches != NULL && !needs_relocation(module, matches))
		matches = matches->next;
	const uintptr_t initializer = matches != NULL ? loaded_elf_first_initializer(module) : 0;
	const struct hook *hook =
		initializer ? hooks_want(module, initializer, on_initializer) : NULL;

	if (hook != NULL)
		apply_to_module(&pass, module);
	return hook != NULL && hook->state == HOOK_SET;
}

/* An IFUNC may lead out of its module, as libc's gettimeofday does into the vdso. */
static const struct module *resolve_ifunc(const struct module *module, struct rule_match *match)
{
	const uintptr_t chosen = ((uintptr_t(*)(void))match->address)();
	const struct module *holder = module_at(chosen);

	if (holder == NULL || holder->state == NULL || module_code_at(holder, chosen) == NULL) {
		match->refusal = "its IFUNC resolver chose code that lies in no module";
		return module;
	}
	match->address = chosen;
	match->cold = (struct extent){0};
	return holder;
}

static void hand_to_holder(const struct module *module, struct rule_match *match)
{
	if (needs_relocation(module, match))
		match->refusal = "it can be patched only after relocation, and its library has no "
				 "initializer that tells when that is done";
	else if (match->is_ifunc)
		module = resolve_ifunc(module, match);
	match->next = module->state->matches;
	module->state->matches = match;
}

static void find_functions(struct module *module)
{
	struct module_state *state = module->state;

	if (pass.options == NULL || state->matched_pass == pass.number || state->awaits_initializer)
		return;
	if (!pass.options->no_stacks && !debug_frame_load(module, &state->arena))
		records_note(PROFILE_NOTE_WARNING,
			     "stacks may end early in %s: its .debug_frame is compressed; objcopy "
			     "--decompress-debug-sections mends that",
			     module->path);
	struct rule_match *matches = match_module(&pass, module);

	state->awaits_initializer = put_off_until_relocated(module, matches);
	if (state->awaits_initializer)
		return;
	state->matched_pass = pass.number;
	if (matches == NULL)
		symbols_release(module);
	fragments_classify(&pass, module, matches);
	for (struct rule_match *next; matches != NULL; matches = next) {
		next = matches->next;
		if (!matches->is_dropped)
			hand_to_holder(module, matches);
	}
}

static void apply_matches(struct module *module)
{
	pass.was_busy |= !apply_to_module(&pass, module);
}

static void finish_module(struct module *module)
{
	module->state->is_unrelocated = false;
	module->has_not_run = false;
	symbols_release(module);
}

static void instrument_modules(void)
{
	pass.was_busy = false;
	for_each_module(record);
	for_each_module(find_functions);
	for_each_module(apply_matches);
	for_each_module(finish_module);
	arena_deinit(&pass.scratch);
	if (pass.lacked_memory && pass.options != NULL)
		records_note(PROFILE_NOTE_MISSING,
			     "some functions were not patched: the process is out of memory");
	pass.lacked_memory = false;
}

/* ---- Later loads and unloads ---- */

static void follow_loader(void *unused)
{
	(void)unused;
	pass.lacked_memory |= !list_modules(true);
	instrument_modules();
}

static void on_loader_change(const struct registers *at_entry)
{
	(void)at_entry;
	with_instrument_lock(follow_loader, NULL);
}

/* The loader relocates all the modules of a dlopen before it runs the first initializer. */
static void stop_waiting(struct module *module)
{
	module->has_not_run = module->state->awaits_initializer;
	module->state->awaits_initializer = false;
}

static void instrument_relocated(void *unused)
{
	(void)unused;
	for_each_module(stop_waiting);
	instrument_modules();
}

static void on_initializer(const struct registers *at_entry)
{
	(void)at_entry;
	with_instrument_lock(instrument_relocated, NULL);
}

/* ---- The public functions ---- */

/* At instrument_init. It holds until instrument_start, and asking costs a look into /proc. */
static bool was_alone;

static void init(void *context)
{
	struct instrument_call *call = context;

	was_alone = patch_may_write(NULL);
	call->result = list_modules(false) ? 0 : -ENOMEM;
}

bool instrument_init(struct error *err)
{
	struct instrument_call call = {0};

	with_loader_and_instrument_lock(init, &call);
	return call.result == 0 || fail(err, "cannot list the loaded modules: out of memory");
}

static void warn_if_unfollowed(const struct hook *hook)
{
	if (hook == NULL || hook->state != HOOK_SET)
		records_note(
			pass.options->rule_count > 0 ? PROFILE_NOTE_MISSING : PROFILE_NOTE_WARNING,
			"libraries that are loaded later are not followed, because the loader's "
			"function for debuggers cannot be patched: %s",
			hook != NULL && hook->failure != NULL ? hook->failure : "no memory");
}

static void forget_applied_rules(struct module *module)
{
	module->state->applied_rules = NULL;
	arena_deinit(&module->state->applied_arena);
}

static void stop(void *unused)
{
	(void)unused;
	pass.options = NULL;
	for_each_module(forget_applied_rules);
}

static void start(void *context)
{
	struct instrument_call *call = context;
	const enum engine_choice engine = call->options->engine;

	arena_deinit(&pass.arena);
	pass = (struct instrument_pass){.options = call->options, .number = pass.number + 1};
	if (!list_modules(false) || !match_prepare(&pass)) {
		stop(NULL);
		call->result = -ENOMEM;
		return;
	}
	const struct module *loader = module_at(loaded_notifier());
	const struct hook *hook =
		loader != NULL ? hooks_want(loader, loaded_notifier(), on_loader_change) : NULL;

	/* A library may come when threads run, and it is too late for the guard then. */
	if ((engine == ENGINE_TRAP || engine == ENGINE_LEAPFROG) && pass.options->rule_count > 0)
		apply_start_guard(&pass);
	instrument_modules();
	if (loader != NULL)
		warn_if_unfollowed(hook);
	if (pass.was_busy) {
		stop(NULL);
		call->result = -EBUSY;
	}
}

int instrument_start(const struct options *options, struct error *err)
{
	struct instrument_call call = {.options = options};

	with_loader_and_instrument_lock(start, &call);
	if (call.result == -EBUSY)
		fail(err, "cannot patch functions while other threads run: start earlier, paused");
	else if (call.result != 0)
		fail(err, "cannot look for functions: out of memory");
	return call.result;
}

void instrument_stop(void)
{
	with_instrument_lock(stop, NULL);
}

void instrument_watch_loads(void (*watcher)(const struct module *module))
{
	load_watcher = watcher;
}

static void add_hook(void *context)
{
	struct instrument_call *call = context;
	const struct module *module = call->module != NULL ? call->module : loaded_libc();
	struct hook *hook;

	call->result = hooks_want_named(module, call->name, call->hook, &hook);
	if (call->result != 0 || hook->state == HOOK_SET)
		return;
	const bool is_busy = !(was_alone && pass.options == NULL) && !patch_may_write(module);

	/* Each batch scans the whole module, so the hook waits for instrument_start's. */
	if (!is_busy && pass.options == NULL)
		return;
	hook->name = NULL;
	apply_to_module(&pass, module);
	if (hook->state != HOOK_SET)
		call->result = is_busy ? -EBUSY : -ENOTSUP;
}

int instrument_hook(const struct module *module, const char *name, hit_hook *hook)
{
	struct instrument_call call = {.module = module, .name = name, .hook = hook};

	with_loader_and_instrument_lock(add_hook, &call);
	return call.result;
}
