#include "sigtrap/guard_trap.h"

#include "os/signal_stack.h"
#include "os/vm.h"
#include "patch/trap.h"

#include "base/hit_path.h"

/* In a deferred signal's si_errno, with its true si_code in the low byte. */
#define DEFERRED_TAG 0x54524100
#define CODE_MASK 0xff

/* Each change takes the next slot, so that a handler in another thread reads a whole action. */
static struct kernel_action actions[8];
static unsigned actions_made, action_in_force;

/* Zero in a forked child, until that notices. */
static long *owner_pid;

/* What a vfork child has set. It runs on the thread-local storage of its parent, who waits. */
static THREAD_LOCAL struct {
	int pid;
	bool ignores;
} vfork_child;

static struct kernel_action stand_in_action;
static bool has_deferred;

void guard_trap_notice_fork(void)
{
	if (UNLIKELY(LOAD_ACQUIRE(*owner_pid) == 0))
		STORE_RELEASE(*owner_pid, SYS(getpid));
}

struct kernel_action guard_trap_action(void)
{
	if (vfork_child.pid != 0 && vfork_child.pid == SYS(getpid))
		return (struct kernel_action){.handler.simple =
						      vfork_child.ignores ? SIG_IGN : SIG_DFL};
	return actions[LOAD_ACQUIRE(action_in_force)];
}

void guard_trap_set_action(const struct kernel_action *action)
{
	const long pid = SYS(getpid);

	guard_trap_notice_fork();
	if (pid != LOAD_ACQUIRE(*owner_pid)) {
		vfork_child.pid = (int)pid;
		vfork_child.ignores = action->handler.simple == SIG_IGN;
		return;
	}
	const unsigned slot = (FETCH_ADD(actions_made, 1) + 1) % COUNT_OF(actions);

	vfork_child.pid = 0;
	actions[slot] = *action;
	actions[slot].mask &= ~(SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP));
	STORE_RELEASE(action_in_force, slot);
	guard_trap_reinstall();
}

/* The signal is not blocked here, so it takes effect before this returns. */
static void raise_under(int number, const struct kernel_action *action, siginfo_t *info)
{
	kernel_sigaction(number, action, NULL);
	if (sys_failed(SYS(rt_tgsigqueueinfo, SYS(getpid), SYS(gettid), number, info)))
		SYS(tgkill, SYS(getpid), SYS(gettid), number);
}

static void install(int number, signal_handler *handler, struct kernel_action *old)
{
	const struct kernel_action program = guard_trap_action();
	const unsigned long shared = action_is_handler(&program)
					     ? program.flags & (signal_stack_flag() | SA_RESTART)
					     : SA_RESTART;
	const struct kernel_action ours = action_for(handler, SA_NODEFER | shared);

	kernel_sigaction(number, &ours, old);
}

bool guard_trap_has_deferred(void)
{
	return LOAD_ACQUIRE(has_deferred);
}

bool guard_trap_undefer(siginfo_t *info)
{
	if (info->si_signo != SIGSTKFLT || (info->si_errno & ~CODE_MASK) != DEFERRED_TAG)
		return false;
	info->si_signo = SIGTRAP;
	info->si_code = -(info->si_errno & CODE_MASK);
	info->si_errno = 0;
	return true;
}

static void deliver(siginfo_t *info, ucontext_t *context);

static void on_stand_in(int number, siginfo_t *info, void *context)
{
	if (guard_trap_undefer(info)) {
		deliver(info, context);
		return;
	}
	STORE_RELEASE(has_deferred, false);
	raise_under(number, &stand_in_action, info);
}

static void defer(siginfo_t *info)
{
	const bool is_for_thread = info->si_code == SI_TKILL;

	if (!EXCHANGE(has_deferred, true))
		install(SIGSTKFLT, on_stand_in, &stand_in_action);
	info->si_signo = SIGSTKFLT;
	info->si_errno = DEFERRED_TAG | (-info->si_code & CODE_MASK);
	info->si_code = SI_QUEUE; /* the kernel lets no thread forge kill's code */
	if (is_for_thread)
		SYS(rt_tgsigqueueinfo, SYS(getpid), SYS(gettid), SIGSTKFLT, info);
	else
		SYS(rt_sigqueueinfo, SYS(getpid), SIGSTKFLT, info);
}

static void run_handler(const struct kernel_action *action, siginfo_t *info, ucontext_t *context)
{
	const uint64_t more =
		mask_for_kernel(action->mask | (action->flags & SA_NODEFER ? 0 : TRAP_BIT));

	if (action->flags & SA_RESETHAND) {
		struct kernel_action reset = *action;

		reset.handler.simple = SIG_DFL;
		guard_trap_set_action(&reset);
	}
	kernel_sigprocmask(SIG_BLOCK, &more, NULL);
	*context_mask(context) = mask_for_program(*context_mask(context));
	/* As the kernel does, pass all three whatever the flags say. */
	action->handler.with_info(SIGTRAP, info, context);
	*context_mask(context) = mask_for_kernel(*context_mask(context));
}

/* Does with the program's own SIGTRAP what the kernel would have done. */
static void deliver(siginfo_t *info, ucontext_t *context)
{
	const struct kernel_action action = guard_trap_action();
	/* Not the context's mask: during sigsuspend that is the one to go back to. */
	const bool is_blocked = (kernel_mask() & STAND_IN_BIT) != 0;
	const bool was_sent = info->si_code <= 0;

	if (was_sent && is_blocked)
		defer(info);
	else if (action_is_handler(&action) && !is_blocked)
		run_handler(&action, info, context);
	else if (!was_sent || action.handler.simple == SIG_DFL)
		raise_under(SIGTRAP, &(struct kernel_action){.handler.simple = SIG_DFL}, info);
}

static void on_trap(int number, siginfo_t *info, void *context)
{
	(void)number;
	if (UNLIKELY(!trap_handle(info, context)))
		deliver(info, context);
}

void guard_trap_reinstall(void)
{
	install(SIGTRAP, on_trap, NULL);
}

bool guard_trap_install(void)
{
	struct kernel_action check = {0};

	if (owner_pid == NULL)
		owner_pid = vm_map_wiped_on_fork(sizeof(*owner_pid));
	if (owner_pid == NULL || sys_failed(kernel_sigaction(SIGTRAP, NULL, &actions[0])))
		return false;
	guard_trap_notice_fork();
	guard_trap_reinstall();
	kernel_sigaction(SIGTRAP, NULL, &check);
	return check.handler.with_info == on_trap;
}
