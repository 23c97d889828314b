#include "signals/guard.h"

#include "probe/arm.h"
#include "probe/view.h"
#include "signals/guard_calls.h"
#include "signals/guard_sites.h"
#include "signals/guard_trap.h"

/* A copy of libc that came before the guard was needed. */
struct waiting_libc {
	struct waiting_libc *next;
	struct probe_batch batch;
	struct probe_segment segments[];
};

static struct arena memory;
static struct waiting_libc *waiting;
static bool is_installed;
static enum refusal lasting_refusal;

static bool plan_diversions(struct plan *plan, struct arena *arena, const struct probe_batch *libc)
{
	*plan = (struct plan){.arena = arena};
	return view_module(&plan->code, arena, libc) && guard_plan_sites(plan);
}

static enum refusal arm_diversions(struct plan *plan, const struct probe_batch *libc)
{
	arm_plan(plan, libc);
	for (size_t i = 0; i < plan->set.count; i++)
		if (plan->set.patches[i]->kind == PATCH_NONE)
			return plan->set.patches[i]->window.refusal;
	return REFUSE_NOTHING;
}

static enum refusal divert(const struct probe_batch *libc)
{
	AUTO(arena_deinit) struct arena arena = {0};
	struct plan plan;

	return plan_diversions(&plan, &arena, libc) ? arm_diversions(&plan, libc) : REFUSE_NO_GUARD;
}

/* What the program has set so far, or has inherited. */
static void translate_present_state(void)
{
	const uint64_t mask = mask_for_kernel(kernel_mask());

	kernel_sigprocmask(SIG_SETMASK, &mask, NULL);
	for (long number = 1; number <= SIGNAL_COUNT; number++) {
		struct kernel_action action = {0};

		if (sys_failed(kernel_sigaction(number, NULL, &action)) ||
		    !action_is_handler(&action))
			continue;
		if (guard_is_fault(number))
			trap_note_fault_handler();
		if (action.mask == mask_for_kernel(action.mask))
			continue;
		action.mask = mask_for_kernel(action.mask);
		kernel_sigaction(number, &action, NULL);
	}
}

static enum refusal install(const struct probe_batch *libc)
{
	AUTO(arena_deinit) struct arena arena = {0};
	struct plan plan;

	if (!plan_diversions(&plan, &arena, libc) || !guard_trap_install())
		return REFUSE_NO_GUARD;
	enum refusal refusal = arm_diversions(&plan, libc);

	if (refusal != REFUSE_NOTHING) {
		const struct kernel_action action = guard_trap_action();

		kernel_sigaction(SIGTRAP, &action, NULL);
		return refusal;
	}
	translate_present_state();
	guard_calls_begin();
	is_installed = true;
	for (; waiting != NULL && refusal == REFUSE_NOTHING; waiting = waiting->next)
		if (!waiting->batch.module->is_unloaded)
			refusal = divert(&waiting->batch);
	return refusal;
}

enum refusal guard_install(const struct probe_batch *libc, bool threads_running)
{
	if (lasting_refusal != REFUSE_NOTHING || is_installed)
		return lasting_refusal;
	if (threads_running)
		return REFUSE_THREADS_RUNNING;
	lasting_refusal = libc != NULL && libc->module != NULL ? install(libc) : REFUSE_NO_GUARD;
	return lasting_refusal;
}

static bool remember(const struct probe_batch *libc)
{
	struct waiting_libc *copy =
		arena_alloc(&memory, sizeof(*copy) + libc->segment_count * sizeof(*copy->segments));

	if (copy == NULL)
		return false;
	for (size_t i = 0; i < libc->segment_count; i++)
		copy->segments[i] = libc->segments[i];
	copy->batch = (struct probe_batch){.module = libc->module,
					   .segments = copy->segments,
					   .segment_count = libc->segment_count};
	copy->next = waiting;
	waiting = copy;
	return true;
}

static bool give_up(enum refusal why)
{
	lasting_refusal = why;
	return is_installed && arm_remove_breakpoints();
}

bool guard_add_libc(const struct probe_batch *libc)
{
	if (is_installed ? divert(libc) == REFUSE_NOTHING : remember(libc))
		return false;
	return give_up(REFUSE_NO_GUARD);
}

bool guard_note_raw_signal_calls(void)
{
	return give_up(REFUSE_RAW_SIGNAL_CALLS);
}
