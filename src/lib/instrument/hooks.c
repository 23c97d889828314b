#include "instrument/hooks.h"

#include <errno.h>
#include <sched.h>

#include "hit/arguments.h"
#include "hit/probe_state.h"
#include "instrument/lock.h"
#include "instrument/probe_records.h"
#include "instrument/return_safety.h"
#include "modules/loaded.h"
#include "patch/installed.h"
#include "patch/permission.h"

static bool have_leapfrogs_ended;

struct hook *hooks_want(const struct module *module, uintptr_t address, hit_hook *function)
{
	struct module_state *state = module->state;
	struct hook *hook = state->hooks;

	while (hook != NULL && (hook->address != address || hook->function != function))
		hook = hook->next;
	if (hook == NULL) {
		hook = arena_alloc(&state->arena, sizeof(*hook));
		if (hook == NULL)
			return NULL;
		*hook = (struct hook){
			.next = state->hooks, .address = address, .function = function};
		state->hooks = hook;
	}
	if (hook->state == HOOK_FAILED)
		hook->state = HOOK_WANTED;
	return hook;
}

int hooks_want_named(const struct module *module, const char *name, hit_hook *function,
		     struct hook **hook)
{
	const uintptr_t address =
		module != NULL && module->state != NULL ? symbols_address(module, name) : 0;

	if (address == 0 || module_code_at(module, address) == NULL)
		return -ENOENT;
	*hook = hooks_want(module, address, function);
	if (*hook == NULL)
		return -ENOMEM;
	(*hook)->name = name;
	return 0;
}

/* ---- Leapfrogs count exactly in one thread only. ---- */

static void end_leapfrogs(void *unused)
{
	(void)unused;
	have_leapfrogs_ended = true;
	if (!installed_end_leapfrogs())
		return;
	for (size_t i = 0; i < loaded_count(); i++) {
		const struct module_state *state = loaded_get(i)->state;

		for (const struct applied_rule *applied = state ? state->applied_rules : NULL;
		     applied; applied = applied->next)
			if (applied->is_leapfrog)
				probe_records_mark_became_trap(applied->record);
	}
}

static void on_new_thread(const struct registers *at_entry)
{
	(void)at_entry;
	if (!have_leapfrogs_ended)
		with_instrument_lock(end_leapfrogs, NULL);
}

static void on_clone(const struct registers *at_entry)
{
	if ((hit_argument(at_entry, 3) & (CLONE_VM | CLONE_VFORK)) == CLONE_VM)
		on_new_thread(at_entry);
}

static void watch_for_threads(const struct module *libc)
{
	struct hook *hook;

	hooks_want_named(libc, "pthread_create", on_new_thread, &hook);
	hooks_want_named(libc, "clone", on_clone, &hook);
}

/* ---- Functions that read their return address ---- */

static bool diverts_any_return(const struct options *options)
{
	for (size_t i = 0; i < options->rule_count; i++)
		if (options->rules[i].kind == RULE_WITHIN ||
		    (rule_counts_calls(options->rules[i].kind) &&
		     rule_awaits_return(&options->rules[i])))
			return true;
	return options->time;
}

/* Before glibc 2.34 these are libdl's. */
static void watch_for_tail_calls(const struct module *module)
{
	static const char *const names[] = {"dlopen", "dlmopen", "dlsym", "dlvsym"};
	struct hook *hook;

	for (size_t i = 0; i < COUNT_OF(names); i++)
		hooks_want_named(module, names[i], return_restore, &hook);
}

void hooks_want_own(const struct module *module, const struct options *options)
{
	if (module->is_libc && options->engine == ENGINE_LEAPFROG && !have_leapfrogs_ended) {
		if (!patch_may_write(NULL))
			end_leapfrogs(NULL);
		else
			watch_for_threads(module);
	}
	if (diverts_any_return(options))
		watch_for_tail_calls(module);
}
