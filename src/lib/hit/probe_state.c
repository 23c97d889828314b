#include "hit/probe_state.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "hit/entry.h"
#include "modules/module.h"
#include "os/syscall.h"
#include "session/session.h"
#include "unwind/thunks.h"

/* Only its address is wanted: it tells whose unwinder throws the program's exceptions. */
extern void raise_exception(void) __asm__("_Unwind_RaiseException") __attribute__((weak));

static struct arena arena;
static struct target *targets;

bool targets_prepare_returns(void)
{
	const struct module *unwinder = module_at((uintptr_t)raise_exception);
	const bool is_libunwind = unwinder != NULL && strstr(unwinder->path, "/libunwind") != NULL;

	return thunks_init(is_libunwind ? THUNKS_FOR_LIBUNWIND : THUNKS_FOR_LIBGCC,
			   hit_entry_return);
}

struct probe *hit_new_probe(uintptr_t address)
{
	struct target *target = arena_alloc(&arena, sizeof(*target));

	if (target == NULL)
		return NULL;
	target->probe = (struct probe){
		.entry = hit_entry_pass, .on_trap = dispatch_trap, .address = address};
	target->next = targets;
	targets = target;
	return &target->probe;
}

uint16_t hit_record_flags(const struct rule *rule, unsigned traits)
{
	const bool has_heap = rule->kind >= RULE_ALLOC && rule->kind <= RULE_RESET;
	unsigned flags = 0;

	if (run.options == NULL)
		return 0;
	if (sampling_is_on(action_sampling(rule->kind)))
		flags |= PROFILE_PROBE_SAMPLED;
	if (run.is_timed && rule_counts_calls(rule->kind) && (traits & HIT_KEEP_RETURN))
		flags |= PROFILE_PROBE_NEVER_TIMED;
	if (has_heap && run.options->heaps[rule->heap].collected)
		flags |= PROFILE_PROBE_HEAP_COLLECTED;
	return (uint16_t)flags;
}

bool hit_add_action(struct probe *probe, const struct rule *rule, profile_ref record,
		    unsigned traits)
{
	struct target *target = CONTAINER_OF(probe, struct target, probe);
	struct action *action = arena_alloc(&arena, sizeof(*action));
	const bool opens_window = rule->kind >= RULE_WITHIN;

	if (action == NULL || (record == 0 && !opens_window))
		return false;
	*action = (struct action){
		.kind = rule->kind,
		.record = record,
		.index = run_next_action_index(),
		.heap = (uint8_t)rule->heap,
		.takes_stack = !run.options->no_stacks,
		.is_timed = run.is_timed && rule_counts_calls(rule->kind),
		.keeps_return = traits & HIT_KEEP_RETURN,
		.sampling = action_sampling(rule->kind),
		.rule = rule,
		.function = probe->address,
	};

	struct action **link = &target->actions;

	while (*link != NULL && !opens_window)
		link = &(*link)->next;
	action->next = *link;
	/* A wrapper must never meet a second action. */
	PUBLISH(probe->entry, hit_entry_general);
	PUBLISH(*link, action);
	target->has_plain_calls |= (traits & HIT_PLAIN_CALLS) != 0;
	entry_choose(target);
	return true;
}

void targets_drop_actions(void)
{
	for (struct target *target = targets; target != NULL; target = target->next) {
		PUBLISH(target->actions, NULL);
		entry_choose(target);
	}
}

static void run_hooks(const struct target *target, const struct registers *at_entry)
{
	/*
	 * The program's handlers wait, or their hits would be taken for ours. Faults cannot, and
	 * the SIGTRAP guard keeps its own meaning in SIGSTKFLT's bit.
	 */
	const uint64_t held = ~(SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) |
				SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGSYS) |
				SIGNAL_BIT(SIGSTKFLT));
	uint64_t mask;

	SYS(rt_sigprocmask, SIG_BLOCK, &held, &mask, sizeof(mask));
	hit_ignore_begin();

	const int saved_errno = errno;

	for (size_t i = 0; i < TARGET_HOOKS && LOAD(target->hooks[i]) != NULL; i++)
		target->hooks[i](at_entry);
	errno = saved_errno;
	hit_ignore_end();
	mask = held & ~mask;
	SYS(rt_sigprocmask, SIG_UNBLOCK, &mask, NULL, sizeof(mask));
}

bool hit_add_hook(struct probe *probe, hit_hook *hook)
{
	struct target *target = CONTAINER_OF(probe, struct target, probe);

	for (size_t i = 0; i < TARGET_HOOKS; i++) {
		if (target->hooks[i] != NULL && target->hooks[i] != hook)
			continue;
		PUBLISH(target->hooks[i], hook);
		PUBLISH(target->run_hooks, run_hooks);
		entry_choose(target);
		return true;
	}
	return false;
}
