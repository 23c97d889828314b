#include "agent/signal_hooks.h"

#include "hit/arguments.h"
#include "hit/x86/replace_argument.h"
#include "modules/module.h"
#include "os/signal_stack.h"
#include "os/vm.h"
#include "sampler/timer_plan.h"
#include "sigtrap/guard_mask.h"
#include "thread/thread_tls.h"
#include "writer/bus_actions.h"
#include "writer/bus_error.h"

#include "base/hit_path.h"

struct signal_hook_settings signal_hook_settings;

/* A sample in the middle of the program's handler would land on its small stack too. */
static bool must_hold_timers_off(void)
{
	return signal_hook_settings.uses_timers && signal_stack_is_tight();
}

/* What to install in place of `wanted`. A copy lasts until libc has read it. */
static const struct sigaction *adapted(int number, const struct sigaction *wanted, bool must_copy)
{
	static struct {
		unsigned made;
		struct sigaction copies[2];
	} of_signal[LAST_SIGNAL + 1];
	const bool holds_timers = must_hold_timers_off() && (wanted->sa_flags & SA_ONSTACK);
	const bool opens_bus = bus_actions_opens(number, wanted);

	if (!must_copy && !holds_timers && !opens_bus)
		return wanted;
	struct sigaction *copy =
		&of_signal[number].copies[FETCH_ADD(of_signal[number].made, 1) % 2];

	*copy = *wanted;
	if (holds_timers)
		*mask_of_set(&copy->sa_mask) |= SIGNAL_BIT(TIMER_SIGNAL);
	if (opens_bus)
		*mask_of_set(&copy->sa_mask) &= ~SIGNAL_BIT(SIGBUS);
	return copy;
}

void signal_hook_sigaction(const struct registers *at_entry)
{
	const int number = (int)hit_argument(at_entry, 1);
	const struct sigaction *wanted = (const struct sigaction *)hit_argument(at_entry, 2);
	struct sigaction *old = (struct sigaction *)hit_argument(at_entry, 3);
	struct kernel_action opened;

	if (number < 1 || number > LAST_SIGNAL)
		return;
	const bool was_opened = old != NULL && bus_actions_read(number, &opened);

	/* The two may be one struct, and we write `old` before libc reads `wanted`. */
	if (wanted != NULL)
		wanted = adapted(number, wanted, number == SIGBUS || was_opened);
	if (wanted != NULL && number == SIGBUS)
		wanted = bus_error_wrap_action(wanted);
	if (was_opened) {
		if (LOAD_ACQUIRE(guard_translates_masks))
			opened.mask = mask_for_program(opened.mask);
		action_to_libc(&opened, old);
	}
	if (was_opened || (old != NULL && number == SIGBUS && bus_error_read_action(old)))
		hit_replace_argument(at_entry, 3, NULL);
	hit_replace_argument(at_entry, 2, wanted);
}

void signal_hook_sigmask(const struct registers *at_entry)
{
	const int how = (int)hit_argument(at_entry, 1);
	sigset_t *set = (sigset_t *)hit_argument(at_entry, 2);
	struct thread_tls *thread = this_thread();

	bus_error_restore_mask(&thread->bus_mask);
	if (set != NULL && how != SIG_UNBLOCK)
		bus_actions_note_mask(*mask_of_set(set));
	else if (set != NULL && (*mask_of_set(set) & SIGNAL_BIT(SIGBUS)))
		bus_actions_note_mask(kernel_mask() & ~*mask_of_set(set));
	if (set != NULL && how != SIG_UNBLOCK && (*mask_of_set(set) & SIGNAL_BIT(SIGBUS)))
		thread->bus_mask.kind = BUS_MASK_CHANGED;
	/* The next hit then calls bus_error_unblock. */
	if (thread->bus_mask.kind == BUS_MASK_CHANGED)
		thread->ready = NULL;
}

static void adapt_action(int number)
{
	struct kernel_action action = {0};

	if (kernel_sigaction(number, NULL, &action) != 0 || !action_is_handler(&action) ||
	    !(action.flags & SA_ONSTACK))
		return;
	const struct module *module = module_at((uintptr_t)action.handler.simple);
	const bool does_our_work = number != SIGBUS && module != NULL && module->is_ours;

	if (does_our_work)
		action.flags = (action.flags & ~(unsigned long)SA_ONSTACK) | signal_stack_flag();
	else if (must_hold_timers_off())
		action.mask |= SIGNAL_BIT(TIMER_SIGNAL);
	kernel_sigaction(number, &action, NULL);
}

void signal_hook_note_stack(const stack_t *stack)
{
	const bool was_tight = signal_stack_is_tight();
	const unsigned long flag = signal_stack_flag();

	if ((stack->ss_flags & SS_DISABLE) || signal_hook_settings.has_go)
		return;
	signal_stack_note_size(stack->ss_size, signal_hook_settings.frame_bytes);
	if (was_tight == signal_stack_is_tight() && flag == signal_stack_flag())
		return;
	for (int number = 1; number <= LAST_SIGNAL; number++)
		if (signal_hook_settings.uses_timers || number == SIGTRAP)
			adapt_action(number);
}

void signal_hook_sigaltstack(const struct registers *at_entry)
{
	const stack_t *wanted = (const stack_t *)hit_argument(at_entry, 1);
	stack_t *old = (stack_t *)hit_argument(at_entry, 2);
	const stack_t *ours = this_thread()->signal_stack;
	const bool sets = vm_is_readable((uintptr_t)wanted);

	if (sets)
		signal_hook_note_stack(wanted);
	if (ours == NULL)
		return;
	if (sets && (wanted->ss_flags & SS_DISABLE))
		hit_replace_argument(at_entry, 1, ours);
	if (old != wanted && vm_is_readable((uintptr_t)old) &&
	    signal_stack_present().ss_sp == ours->ss_sp) {
		*old = (stack_t){.ss_flags = SS_DISABLE};
		hit_replace_argument(at_entry, 2, NULL);
	}
}
