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
#include "modules/loaded.h"
#include "modules/loaded_elf.h"
#include "os/thread_count.h"

/* The arguments and the result of a public function, on their way through a turn. */
struct call {
	const struct options *options;
	const struct module *module;
	const char *name;
	hit_hook *hook;
	int result;
};

static struct run run;
static struct arena attachments;

static void on_initializer(const struct registers *at_entry);

/* ---- One pass over the modules ---- */

static void forget(struct module *module)
{
	struct attachment *attachment = module->attachment;

	hit_forget_range(module->start, module->end);
	if (attachment == NULL)
		return;
	if (run.options != NULL && attachment->recorded_run == run.number)
		records_end_module(module);
	arm_forget(module);
	arena_deinit(&attachment->arena);
	arena_deinit(&attachment->uses_arena);
	module->attachment = NULL;
}

/* `are_new` says that the loader has only just mapped the modules that are not yet known. */
static bool list_modules(bool are_new)
{
	bool is_whole = loaded_refresh(forget);

	for (size_t i = 0; i < loaded_count(); i++) {
		struct module *module = loaded_get(i);

		if (module->attachment != NULL || module->is_ours)
			continue;
		module->attachment = arena_alloc(&attachments, sizeof(struct attachment));
		if (module->attachment == NULL) {
			is_whole = false;
			continue;
		}
		module->attachment->is_unrelocated = are_new;
		module->attachment->is_idle = are_new;
		arm_introduce(module);
	}
	return is_whole;
}

static void for_each_module(void (*step)(struct module *module))
{
	for (size_t i = 0; i < loaded_count(); i++)
		if (loaded_get(i)->attachment != NULL)
			step(loaded_get(i));
}

static void record(struct module *module)
{
	struct attachment *attachment = module->attachment;

	if (run.options == NULL || attachment->recorded_run == run.number)
		return;
	attachment->recorded_run = run.number;
	records_add_module(module);
	hooks_want_own(module, run.options);
}

/* A resolver cannot run, and code that the loader will write to cannot be moved, before then. */
static bool needs_relocation(const struct module *module, const struct finding *finding)
{
	return module->attachment->is_unrelocated && !finding->is_dropped &&
	       (finding->is_ifunc || module->has_text_relocations);
}

static bool put_off_until_relocated(const struct module *module, const struct finding *findings)
{
	while (findings != NULL && !needs_relocation(module, findings))
		findings = findings->next;
	const uintptr_t initializer = findings != NULL ? image_first_initializer(module) : 0;
	const struct hook *hook =
		initializer ? hooks_want(module, initializer, on_initializer) : NULL;

	if (hook != NULL)
		arm_module(&run, module);
	return hook != NULL && hook->state == HOOK_SET;
}

/* An IFUNC may lead out of its module, as libc's gettimeofday does into the vdso. */
static const struct module *resolve_ifunc(const struct module *module, struct finding *finding)
{
	const uintptr_t chosen = ((uintptr_t(*)(void))finding->address)();
	const struct module *holder = module_at(chosen);

	if (holder == NULL || holder->attachment == NULL ||
	    module_code_at(holder, chosen) == NULL) {
		finding->refusal = "its IFUNC resolver chose code that lies in no module";
		return module;
	}
	finding->address = chosen;
	finding->cold = (struct extent){0};
	return holder;
}

static void hand_to_holder(const struct module *module, struct finding *finding)
{
	if (needs_relocation(module, finding))
		finding->refusal =
			"it can be patched only after relocation, and its library has no "
			"initializer that tells when that is done";
	else if (finding->is_ifunc)
		module = resolve_ifunc(module, finding);
	finding->next = module->attachment->findings;
	module->attachment->findings = finding;
}

static void find_functions(struct module *module)
{
	struct attachment *attachment = module->attachment;

	if (run.options == NULL || attachment->matched_run == run.number ||
	    attachment->awaits_initializer)
		return;
	struct finding *findings = match_module(&run, module);

	attachment->awaits_initializer = put_off_until_relocated(module, findings);
	if (attachment->awaits_initializer)
		return;
	attachment->matched_run = run.number;
	if (findings == NULL)
		symbols_release(module);
	fragments_sort_out(&run, module, findings);
	for (struct finding *next; findings != NULL; findings = next) {
		next = findings->next;
		if (!findings->is_dropped)
			hand_to_holder(module, findings);
	}
}

static void arm(struct module *module)
{
	run.was_busy |= !arm_module(&run, module);
}

static void let_go(struct module *module)
{
	module->attachment->is_unrelocated = false;
	module->attachment->is_idle = false;
	symbols_release(module);
}

static void attach_to_modules(void)
{
	run.was_busy = false;
	for_each_module(record);
	for_each_module(find_functions);
	for_each_module(arm);
	for_each_module(let_go);
	arena_deinit(&run.scratch);
	if (run.lacked_memory && run.options != NULL)
		records_note(PROFILE_NOTE_MISSING,
			     "some functions were not patched: the process is out of memory");
	run.lacked_memory = false;
}

/* ---- Later loads and unloads ---- */

static void follow_loader(void *unused)
{
	(void)unused;
	run.lacked_memory |= !list_modules(true);
	attach_to_modules();
}

static void on_loader_change(const struct registers *at_entry)
{
	(void)at_entry;
	turn_take(follow_loader, NULL);
}

/* The loader relocates all the modules of a dlopen before it runs the first initializer. */
static void stop_waiting(struct module *module)
{
	module->attachment->is_idle = module->attachment->awaits_initializer;
	module->attachment->awaits_initializer = false;
}

static void attach_to_relocated(void *unused)
{
	(void)unused;
	for_each_module(stop_waiting);
	attach_to_modules();
}

static void on_initializer(const struct registers *at_entry)
{
	(void)at_entry;
	turn_take(attach_to_relocated, NULL);
}

/* ---- The public functions ---- */

static void init(void *context)
{
	struct call *call = context;

	call->result = list_modules(false) ? 0 : -ENOMEM;
}

bool attach_init(struct error *err)
{
	struct call call = {0};

	turn_take_with_loader(init, &call);
	return call.result == 0 || fail(err, "cannot list the loaded modules: out of memory");
}

static void warn_if_unfollowed(const struct hook *hook)
{
	if (hook == NULL || hook->state != HOOK_SET)
		records_note(
			run.options->rule_count > 0 ? PROFILE_NOTE_MISSING : PROFILE_NOTE_WARNING,
			"libraries that are loaded later are not followed, because the loader's "
			"function for debuggers cannot be patched: %s",
			hook != NULL && hook->failure != NULL ? hook->failure : "no memory");
}

static void forget_uses(struct module *module)
{
	module->attachment->uses = NULL;
	arena_deinit(&module->attachment->uses_arena);
}

static void stop(void *unused)
{
	(void)unused;
	run.options = NULL;
	for_each_module(forget_uses);
}

static void start(void *context)
{
	struct call *call = context;
	const enum engine_choice engine = call->options->engine;

	arena_deinit(&run.arena);
	run = (struct run){.options = call->options, .number = run.number + 1};
	if (!list_modules(false) || !match_prepare(&run)) {
		stop(NULL);
		call->result = -ENOMEM;
		return;
	}
	const struct module *loader = module_at(loaded_notifier());
	const struct hook *hook = hooks_want(loader, loaded_notifier(), on_loader_change);

	/* A library may come when threads run, and it is too late for the guard then. */
	if ((engine == ENGINE_TRAP || engine == ENGINE_LEAPFROG) && run.options->rule_count > 0)
		arm_guard(&run);
	attach_to_modules();
	warn_if_unfollowed(hook);
	if (run.was_busy) {
		stop(NULL);
		call->result = -EBUSY;
	}
}

int attach_start(const struct options *options, struct error *err)
{
	struct call call = {.options = options};

	turn_take_with_loader(start, &call);
	if (call.result == -EBUSY)
		fail(err, "cannot patch functions while other threads run: start earlier, paused");
	else if (call.result != 0)
		fail(err, "cannot look for functions: out of memory");
	return call.result;
}

void attach_stop(void)
{
	turn_take(stop, NULL);
}

static void add_hook(void *context)
{
	struct call *call = context;
	const struct module *module = call->module != NULL ? call->module : loaded_libc();
	struct hook *hook;

	call->result = hooks_want_named(module, call->name, call->hook, &hook);
	if (call->result != 0 || hook->state == HOOK_SET)
		return;
	const bool is_busy = !module->attachment->is_idle && process_has_other_threads();

	/* Each batch scans the whole module, so the hook joins one that is on its way. */
	if (!is_busy && run.options == NULL)
		return;
	hook->name = NULL;
	arm_module(&run, module);
	if (hook->state != HOOK_SET)
		call->result = is_busy ? -EBUSY : -ENOTSUP;
}

int attach_hook(const struct module *module, const char *name, hit_hook *hook)
{
	struct call call = {.module = module, .name = name, .hook = hook};

	turn_take_with_loader(add_hook, &call);
	return call.result;
}
