#include "instrument/hooks.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#include "hit/arguments.h"
#include "hit/probe_state.h"
#include "hit/program_memory.h"
#include "instrument/lock.h"
#include "instrument/probe_records.h"
#include "instrument/return_safety.h"
#include "modules/glibc.h"
#include "modules/loaded.h"
#include "patch/installed.h"
#include "patch/permission.h"
#include "sigtrap/guard.h"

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
	if (hook->state == HOOK_FAILED || hook->was_only_listed)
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

/* ---- Namespaces that the loader does not list ---- */

static void note_unlisted_namespace(void *unused)
{
	static bool has_noted;

	(void)unused;
	if (has_noted)
		return;
	has_noted = true;
	records_note(PROFILE_NOTE_MISSING, "libraries that dlmopen loads are not followed before "
					   "glibc 2.35, nor are their allocations");
	if (guard_end(REFUSE_NO_GUARD) != REFUSE_NOTHING)
		records_note(PROFILE_NOTE_MISSING,
			     "probes that use breakpoints stopped counting at a call of dlmopen");
}

static void on_dlmopen(const struct registers *at_entry)
{
	if (hit_argument(at_entry, 1) != LM_ID_BASE)
		with_instrument_lock(note_unlisted_namespace, NULL);
}

static void watch_for_namespaces(const struct module *module)
{
	const struct module *libc = loaded_libc();
	struct hook *hook;

	if (libc != NULL && !libc->is_static &&
	    symbols_exported_address(libc, GLIBC_SIGN_OF_NAMESPACE_LIST) == 0)
		hooks_want_named(module, "dlmopen", on_dlmopen, &hook);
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

/* ---- Memory that a SPEC may read without asking the kernel ---- */

static bool reads_program_memory(const struct options *options)
{
	for (const struct rule *rule = options->rules; rule < options->rules + options->rule_count;
	     rule++) {
		if (rule->clauses == NULL)
			continue;
		if ((rule->uses & OPERAND_BIT(OPERAND_LOAD)) ||
		    rule->clauses->key_kind == KEY_STRING)
			return true;
		for (size_t i = 0; i < rule->clauses->condition_count; i++)
			if (rule->clauses->conditions[i].glob != NULL)
				return true;
	}
	return false;
}

static void on_protection_key(const struct registers *at_entry)
{
	program_memory_distrust(hit_argument(at_entry, 1), hit_argument(at_entry, 2));
}

static void on_mprotect(const struct registers *at_entry)
{
	if (!(hit_argument(at_entry, 3) & PROT_READ))
		on_protection_key(at_entry);
}

static const uintptr_t *libc_break;

static void trust_program_memory(void)
{
	program_memory_trust(libc_break);
}

/* Only in a process whose heap is still empty: any other may have protected pages already. */
static void watch_for_protection(const struct module *libc)
{
	const uintptr_t *current_break = (const uintptr_t *)symbols_address(libc, "__curbrk");
	struct hook *hook;

	if (current_break == NULL || *current_break != 0)
		return;
	if (hooks_want_named(libc, "pkey_mprotect", on_protection_key, &hook) == 0)
		hook->name = NULL;
	if (hooks_want_named(libc, "mprotect", on_mprotect, &hook) != 0)
		return;
	hook->name = NULL;
	if (libc->in_main_namespace) {
		libc_break = current_break;
		hook->when_set = trust_program_memory;
	}
}

void hooks_want_own(const struct module *module, const struct options *options)
{
	if (module->is_libc && options->engine == ENGINE_LEAPFROG && !have_leapfrogs_ended) {
		if (!patch_may_write(NULL))
			end_leapfrogs(NULL);
		else
			watch_for_threads(module);
	}
	if (module->is_libc && reads_program_memory(options))
		watch_for_protection(module);
	if (module->is_libc || strcmp(module->soname, "libdl.so.2") == 0)
		watch_for_namespaces(module);
	if (diverts_any_return(options))
		watch_for_tail_calls(module);
}
