#include "sampler/timer_signal.h"

#include "os/proc_tasks.h"
#include "os/sigmask.h"
#include "os/signal_stack.h"

#include "base/hit_path.h"

#define NS_PER_SECOND 1000000000U

static timer_handler *our_handler;
static signal_handler *libc_function;
static struct kernel_action replaced;

static void on_signal(int number, siginfo_t *info, void *context)
{
	signal_handler *function = LOAD_ACQUIRE(libc_function);

	if (info->si_code == SI_TIMER)
		our_handler(info, context);
	else if (function != NULL)
		function(number, info, context);
}

static struct kernel_action current_action(void)
{
	struct kernel_action action = {0};

	kernel_sigaction(TIMER_SIGNAL, NULL, &action);
	return action;
}

void timer_signal_claim(timer_handler *handler)
{
	struct kernel_action action = current_action();

	our_handler = handler;
	if (action.handler.with_info == on_signal)
		return;
	replaced = action;
	if (action_is_handler(&action))
		STORE_RELEASE(libc_function, action.handler.with_info);
	action = action_for(on_signal, SA_RESTART | signal_stack_flag());
	action.mask = HELD_SIGNALS;
	kernel_sigaction(TIMER_SIGNAL, &action, NULL);
}

bool timer_signal_is_ours(void)
{
	return current_action().handler.with_info == on_signal;
}

void timer_signal_release(void)
{
	if (!timer_signal_is_ours())
		return;
	/* Ignoring it discards a timer's signal that is still queued, which would kill. */
	if (!action_is_handler(&replaced))
		kernel_sigaction(TIMER_SIGNAL, &(struct kernel_action){.handler.simple = SIG_IGN},
				 NULL);
	kernel_sigaction(TIMER_SIGNAL, &replaced, NULL);
}

bool timer_signal_is_stuck(int tid)
{
	const struct task_signals signals = proc_tasks_signals(tid);

	/* The library blocks all but faults while it works, so that mask is not the program's. */
	const bool is_our_mask = (signals.blocked & (SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGSEGV))) ==
				 SIGNAL_BIT(SIGHUP);

	return !is_our_mask && (signals.blocked & signals.pending & SIGNAL_BIT(TIMER_SIGNAL)) != 0;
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
