#include "signals/timer_signal.h"

#include "common/sys.h"
#include "signals/timer_tasks.h"

#include "common/hit_path.h"

#define NS_PER_SECOND 1000000000U
#define KERNEL_SA_RESTORER 0x04000000UL
#define BIT(number) ((uint64_t)1 << ((number)-1))
/* A breakpoint or a fault that finds its signal blocked kills the process. */
#define OUR_MASK                                                                                   \
	(~(BIT(SIGTRAP) | BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGSYS) | BIT(SIGKILL) | BIT(SIGSTOP)))

typedef void action_function(int number, siginfo_t *info, void *context);

struct kernel_action {
	action_function *function;
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

static timer_handler *our_handler;
static action_function *libc_function;

#ifdef __x86_64__
/* Unwinders know a signal frame by these very bytes. On i386 the kernel supplies them. */
HIDDEN void timer_signal_return(void);
__asm__(".text\n"
	"nop\n"
	".type timer_signal_return, @function\n"
	"timer_signal_return: movq $15, %rax; syscall\n"
	".size timer_signal_return, . - timer_signal_return\n");
#endif

static void on_signal(int number, siginfo_t *info, void *context)
{
	action_function *function = LOAD(libc_function);

	if (info->si_code == SI_TIMER)
		our_handler(info, context);
	else if (function != NULL)
		function(number, info, context);
}

static struct kernel_action current_action(void)
{
	struct kernel_action action = {0};

	SYS(rt_sigaction, TIMER_SIGNAL, NULL, &action, sizeof(action.mask));
	return action;
}

void timer_signal_claim(timer_handler *handler)
{
	struct kernel_action action = current_action();

	our_handler = handler;
	if (action.function == on_signal)
		return;
	if ((uintptr_t)action.function > (uintptr_t)SIG_IGN)
		PUBLISH(libc_function, action.function);
	action.function = on_signal;
	/* Go's stacks are too small for a handler. */
	action.flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
	action.mask = OUR_MASK;
#ifdef __x86_64__
	action.flags |= KERNEL_SA_RESTORER;
	action.restorer = timer_signal_return;
#endif
	SYS(rt_sigaction, TIMER_SIGNAL, &action, NULL, sizeof(action.mask));
}

bool timer_signal_is_ours(void)
{
	return current_action().function == on_signal;
}

bool timer_signal_is_stuck(int tid)
{
	const struct task_signals signals = timer_tasks_signals(tid);

	/* The library blocks all but faults while it works, so that mask is not the program's. */
	const bool is_our_mask = (signals.blocked & (BIT(SIGHUP) | BIT(SIGSEGV))) == BIT(SIGHUP);

	return !is_our_mask && (signals.blocked & signals.pending & TIMER_SIGNAL_BIT) != 0;
}

uint64_t timer_signal_block_all(void)
{
	const uint64_t all = OUR_MASK;
	uint64_t old = 0;

	SYS(rt_sigprocmask, SIG_BLOCK, &all, &old, sizeof(all));
	return old;
}

void timer_signal_restore(uint64_t mask)
{
	SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}

int timer_signal_create(clockid_t clock, int tid, int tag)
{
	struct sigevent event = {
		.sigev_value.sival_int = tag,
		.sigev_signo = TIMER_SIGNAL,
		.sigev_notify = tid != 0 ? SIGEV_THREAD_ID : SIGEV_SIGNAL,
		._sigev_un._tid = tid,
	};
	int id = 0;
	const long result = SYS(timer_create, clock, &event, &id);

	return sys_failed(result) ? (int)result : id;
}

void timer_signal_arm(int id, uint64_t first_ns, uint64_t period_ns)
{
	const long setting[4] = {
		(long)(period_ns / NS_PER_SECOND),
		(long)(period_ns % NS_PER_SECOND),
		(long)(first_ns / NS_PER_SECOND),
		(long)(first_ns % NS_PER_SECOND),
	};

	SYS(timer_settime, id, 0, setting, NULL);
}
