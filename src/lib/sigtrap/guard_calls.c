#include "sigtrap/guard_calls.h"

#include "os/thread_count.h"
#include "os/vm.h"
#include "patch/trap.h"
#include "sigtrap/guard_trap.h"

#include "base/hit_path.h"

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

/* Where mask_for_program would guess wrongly what this thread last did with SIGSTKFLT. */
static THREAD_LOCAL enum {
	AS_GUESSED,
	IS_BLOCKED,
	IS_UNBLOCKED
} stand_in_truth;

/* The same for each signal's sa_mask: true reverses the guess. */
static bool sa_mask_surprises[LAST_SIGNAL + 1];

static long make(const struct system_call *call)
{
	const long *a = call->arguments;

	return sys_call6(call->number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

/* A bad pointer is left to the kernel, which answers EFAULT. */
static bool can_read(long pointer, size_t size)
{
	const uintptr_t first = (uintptr_t)pointer, last = first + size - 1;

	return vm_is_readable(first) &&
	       (first / PAGE_BYTES == last / PAGE_BYTES || vm_is_readable(last));
}

static uint64_t thread_mask_for_program(uint64_t kernel)
{
	const uint64_t mask = mask_for_program(kernel);

	if (stand_in_truth == AS_GUESSED)
		return mask;
	return stand_in_truth == IS_BLOCKED ? mask | STAND_IN_BIT : mask & ~STAND_IN_BIT;
}

/* Replaces `*mask`, unless that is NULL, and yields the former one in the program's terms. */
static long change_mask(long how, const uint64_t *mask, uint64_t *old)
{
	const uint64_t wanted = mask != NULL ? mask_for_kernel(*mask) : 0;
	const long result = kernel_sigprocmask(how, mask != NULL ? &wanted : NULL, old);

	*old = thread_mask_for_program(*old);
	if (mask == NULL || sys_failed(result))
		return result;
	const uint64_t now = how == SIG_SETMASK ? *mask
			     : how == SIG_BLOCK ? *old | *mask
						: *old & ~*mask;
	const bool is_blocked = (now & STAND_IN_BIT) != 0;

	if (is_blocked == mask_looks_filled(now))
		stand_in_truth = AS_GUESSED;
	else
		stand_in_truth = is_blocked ? IS_BLOCKED : IS_UNBLOCKED;
	return result;
}

/*
 * Since glibc 2.38, posix_spawn has the kernel clear its child's handlers, ours too, so that the
 * first breakpoint would kill the child. The first thing that the child does is to ask for its
 * mask.
 */
static void restore_cleared_handler(void)
{
	struct kernel_action action;

	if (kernel_sigaction(SIGTRAP, NULL, &action) == 0 && action.handler.simple == SIG_DFL)
		guard_trap_reinstall();
}

static bool on_sigprocmask(struct system_call *call)
{
	const long how = call->arguments[0], given = call->arguments[1];
	signal_mask *old = (signal_mask *)call->arguments[2];
	uint64_t mask = 0, former = 0;

	if (call->arguments[3] != sizeof(mask) || (given != 0 && !can_read(given, sizeof(mask))))
		return false;
	if (given != 0)
		mask = *(const signal_mask *)given;
	else
		restore_cleared_handler();
	call->number = change_mask(how, given != 0 ? &mask : NULL, &former);
	/* The kernel tries the pointer. */
	if (old != NULL && call->number == 0)
		call->number = SYS(rt_sigprocmask, SIG_BLOCK, NULL, old, sizeof(mask));
	if (old != NULL && call->number == 0)
		*old = former;
	return true;
}

#ifdef SYS_sigprocmask
/* With 32 signals, as i386's getcontext and its kin have it. */
static bool on_old_sigprocmask(struct system_call *call)
{
	const long how = call->arguments[0], given = call->arguments[1];
	uint32_t *old = (uint32_t *)call->arguments[2];
	uint64_t mask = 0, former = 0;

	if (given != 0 && !can_read(given, sizeof(*old)))
		return false;
	if (given != 0)
		mask = *(const uint32_t *)given;
	if (how == SIG_SETMASK)
		mask |= kernel_mask() & ~(uint64_t)UINT32_MAX;
	call->number = change_mask(how, given != 0 ? &mask : NULL, &former);
	if (old != NULL && call->number == 0)
		call->number = SYS(sigprocmask, SIG_BLOCK, NULL, old);
	if (old != NULL && call->number == 0)
		*old = (uint32_t)former;
	return true;
}
#endif

static long swap_trap_action(const struct kernel_action *action, struct kernel_action *old)
{
	const struct kernel_action former = guard_trap_action();

	if (action != NULL)
		guard_trap_set_action(action);
	if (old == NULL)
		return 0;
	const long result = kernel_sigaction(SIGTRAP, NULL, old);

	if (result == 0)
		*old = former;
	return result;
}

static long swap_action(long number, struct kernel_action *action, struct kernel_action *old)
{
	const bool was_surprise = LOAD_ACQUIRE(sa_mask_surprises[number]);
	const bool is_surprise = action != NULL && ((action->mask & STAND_IN_BIT) != 0) !=
							   mask_looks_filled(action->mask);

	if (action != NULL) {
		action->mask = mask_for_kernel(action->mask);
		if (action_is_handler(action) && guard_is_fault(number))
			trap_note_fault_handler();
	}
	const long result = kernel_sigaction(number, action, old);

	if (result == 0 && old != NULL)
		old->mask = mask_for_program(old->mask) ^ (was_surprise ? STAND_IN_BIT : 0);
	if (result == 0 && action != NULL)
		STORE_RELEASE(sa_mask_surprises[number], is_surprise);
	return result;
}

static bool on_sigaction(struct system_call *call)
{
	const long number = (int)call->arguments[0], given = call->arguments[1];
	struct kernel_action copy, *action = given != 0 ? &copy : NULL;
	struct kernel_action *old = (struct kernel_action *)call->arguments[2];

	if (number < 1 || number > LAST_SIGNAL || call->arguments[3] != sizeof(uint64_t) ||
	    (given != 0 && !can_read(given, sizeof(copy))))
		return false;
	if (given != 0)
		copy = *(const struct kernel_action *)given;
	call->number = number == SIGTRAP ? swap_trap_action(action, old)
					 : swap_action(number, action, old);
	return true;
}

/* Makes a call that waits under the mask at `*pointer`, which is among or behind its arguments. */
static bool wait_under(struct system_call *call, struct system_call *copy, long *pointer)
{
	if (*pointer == 0 || !can_read(*pointer, sizeof(uint64_t)))
		return false;
	const uint64_t given = *(const signal_mask *)*pointer;
	const uint64_t mask = mask_for_kernel(given);

	if (mask == given)
		return false;
	*pointer = (long)&mask;
	call->number = make(copy);
	*pointer = 0;
	return true;
}

static bool wait_under_argument(struct system_call *call, size_t index)
{
	struct system_call copy = *call;

	return wait_under(call, &copy, &copy.arguments[index]);
}

static bool on_sigsuspend(struct system_call *call)
{
	return wait_under_argument(call, 0);
}

static bool on_ppoll(struct system_call *call)
{
	return wait_under_argument(call, 3);
}

static bool on_epoll_pwait(struct system_call *call)
{
	return wait_under_argument(call, 4);
}

static bool on_pselect(struct system_call *call)
{
	const long given = call->arguments[5];
	struct system_call copy = *call;
	long mask_and_size[2];

	if (given == 0 || !can_read(given, sizeof(mask_and_size)))
		return false;
	mask_and_size[0] = ((const long *)given)[0];
	mask_and_size[1] = ((const long *)given)[1];
	copy.arguments[5] = (long)mask_and_size;
	return wait_under(call, &copy, &mask_and_size[0]);
}

static bool on_sigpending(struct system_call *call)
{
	signal_mask *pending = (signal_mask *)call->arguments[0];

	if (!guard_trap_has_deferred() || call->arguments[1] != sizeof(*pending))
		return false;
	call->number = make(call);
	if (call->number == 0 && (*pending & STAND_IN_BIT))
		*pending = (*pending & ~STAND_IN_BIT) | TRAP_BIT;
	return true;
}

static bool on_sigtimedwait(struct system_call *call)
{
	const long given = call->arguments[0];
	siginfo_t own_info, *info = (siginfo_t *)call->arguments[1];
	struct system_call copy = *call;

	if (!can_read(given, sizeof(uint64_t)))
		return false;
	const uint64_t asked = *(const signal_mask *)given;
	const uint64_t set = mask_for_kernel(asked) | (asked & TRAP_BIT);

	if (set == asked && !(asked & TRAP_BIT))
		return false;
	if (info == NULL)
		info = &own_info;
	copy.arguments[0] = (long)&set;
	copy.arguments[1] = (long)info;
	call->number = make(&copy);
	if (call->number == SIGSTKFLT && guard_trap_undefer(info))
		call->number = SIGTRAP;
	return true;
}

/* The next program inherits the mask, and whether SIGTRAP is ignored: give it the true ones. */
static bool on_exec(struct system_call *call)
{
	const uint64_t mask = kernel_mask();
	const uint64_t true_mask =
		thread_mask_for_program(mask) | (guard_trap_has_deferred() ? mask : 0);
	const struct kernel_action action = guard_trap_action();
	/* An ignored SIGTRAP would kill another thread at its next breakpoint. */
	const bool ignores = action.handler.simple == SIG_IGN && !process_has_other_threads();

	if (true_mask == mask && !ignores)
		return false;
	kernel_sigprocmask(SIG_SETMASK, &true_mask, NULL);
	if (ignores)
		kernel_sigaction(SIGTRAP, &action, NULL);
	call->number = make(call);
	if (ignores)
		guard_trap_reinstall();
	kernel_sigprocmask(SIG_SETMASK, &mask, NULL);
	return true;
}

typedef bool stand_in(struct system_call *call);

static stand_in *stand_in_for(unsigned long number)
{
	switch (number) {
	case SYS_rt_sigprocmask:
		return on_sigprocmask;
	case SYS_rt_sigaction:
		return on_sigaction;
	case SYS_rt_sigsuspend:
		return on_sigsuspend;
	case SYS_rt_sigpending:
		return on_sigpending;
	case SYS_epoll_pwait:
	case SYS_epoll_pwait2:
		return on_epoll_pwait;
	case SYS_execve:
	case SYS_execveat:
		return on_exec;
#ifdef SYS_sigprocmask
	case SYS_sigprocmask:
		return on_old_sigprocmask;
	case SYS_ppoll_time64:
#endif
	case SYS_ppoll:
		return on_ppoll;
#ifdef SYS_pselect6_time64
	case SYS_pselect6_time64:
#endif
	case SYS_pselect6:
		return on_pselect;
#ifdef SYS_rt_sigtimedwait_time64
	case SYS_rt_sigtimedwait_time64:
#endif
	case SYS_rt_sigtimedwait:
		return on_sigtimedwait;
	default:
		return NULL;
	}
}

bool guard_wants_call(unsigned long number)
{
	return stand_in_for(number) != NULL;
}

void guard_calls_begin(void)
{
	STORE_RELEASE(guard_translates_masks, true);
}

bool guard_call(struct system_call *call)
{
	stand_in *handle = stand_in_for((uint32_t)call->number);

	if (handle == NULL || !LOAD_ACQUIRE(guard_translates_masks))
		return false;
	guard_trap_notice_fork();
	return handle(call);
}
