#include "sigtrap/guard.h"

#include "modules/loaded.h"
#include "patch/code_snapshot.h"
#include "patch/install.h"
#include "patch/installed.h"
#include "patch/permission.h"
#include "patch/plan.h"
#include "patch/trap.h"
#include "sigtrap/guard_calls.h"
#include "sigtrap/guard_trap.h"
#include "sigtrap/x86/guard_sites.h"

static bool is_installed;
static enum refusal lasting_refusal;

static enum refusal divert(const struct module *module)
{
	AUTO(arena_deinit) struct arena arena = {0};
	struct plan plan = {.arena = &arena};

	/* The loader may yet write to code that has text relocations. */
	if (module->is_ours || module->is_vdso || module->is_go || module->has_text_relocations)
		return REFUSE_NOTHING;
	if (!code_snapshot_module(&plan.code, &arena, module) ||
	    !guard_plan_sites(&plan, module->is_libc))
		return REFUSE_NO_GUARD;
	install_plan(&plan);
	for (size_t i = 0; i < plan.list.count; i++)
		if (plan.list.patches[i]->kind == PATCH_NONE)
			return plan.list.patches[i]->displaced.refusal;
	return REFUSE_NOTHING;
}

static bool is_our_code(void (*function)(int number))
{
	const struct module *module = module_at((uintptr_t)function);

	return module != NULL && module->is_ours;
}

/* What the program has set so far, or has inherited. */
static void translate_present_state(void)
{
	const uint64_t mask = mask_for_kernel(kernel_mask());

	kernel_sigprocmask(SIG_SETMASK, &mask, NULL);
	for (long number = 1; number <= LAST_SIGNAL; number++) {
		struct kernel_action action = {0};

		if (sys_failed(kernel_sigaction(number, NULL, &action)) ||
		    !action_is_handler(&action))
			continue;
		if (guard_is_fault(number) && !is_our_code(action.handler.simple))
			trap_note_fault_handler();
		if (action.mask == mask_for_kernel(action.mask))
			continue;
		action.mask = mask_for_kernel(action.mask);
		kernel_sigaction(number, &action, NULL);
	}
}

static enum refusal install(void)
{
	if (loaded_libc() == NULL || !guard_trap_install())
		return REFUSE_NO_GUARD;
	for (size_t i = 0; i < loaded_count(); i++) {
		const enum refusal refusal = divert(loaded_get(i));

		if (refusal != REFUSE_NOTHING) {
			const struct kernel_action action = guard_trap_action();

			installed_remove_breakpoints();
			kernel_sigaction(SIGTRAP, &action, NULL);
			return refusal;
		}
	}
	translate_present_state();
	guard_calls_begin();
	is_installed = true;
	return REFUSE_NOTHING;
}

enum refusal guard_start(void)
{
	if (lasting_refusal != REFUSE_NOTHING || is_installed)
		return lasting_refusal;
	if (!patch_may_write(NULL))
		return REFUSE_THREADS_RUNNING;
	lasting_refusal = install();
	return lasting_refusal;
}

enum refusal guard_end(enum refusal why)
{
	if (lasting_refusal != REFUSE_NOTHING || why == REFUSE_NOTHING)
		return REFUSE_NOTHING;
	lasting_refusal = why;
	return is_installed && installed_remove_breakpoints() ? why : REFUSE_NOTHING;
}

enum refusal guard_add_module(const struct module *module)
{
	if (module->is_go)
		return guard_end(REFUSE_RAW_SIGNAL_CALLS);
	return is_installed && lasting_refusal == REFUSE_NOTHING ? guard_end(divert(module))
								 : REFUSE_NOTHING;
}
