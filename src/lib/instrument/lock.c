#include "instrument/lock.h"

#include <link.h>
#include <signal.h>
#include <sys/mman.h>

#include "os/sigmask.h"
#include "os/syscall.h"
#include "os/tid_lock.h"
#include "os/vm.h"
#include "thread/ignore.h"

/* NULL in the image, whose callers have stopped the other threads. */
#pragma weak dl_iterate_phdr

#define STACK_BYTES ((size_t)512 << 10)

struct job {
	void (*work)(void *context);
	void *context;
};

static struct tid_lock lock;
static char *stack;

static void run_on_our_stack(const struct job *job)
{
	if (stack == NULL && (stack = vm_map(STACK_BYTES)) != NULL)
		SYS(mprotect, stack, PAGE_BYTES, PROT_NONE);
	if (stack != NULL)
		call_on_stack(job->context, job->work, stack + STACK_BYTES);
	else
		job->work(job->context);
}

static void run_locked(const struct job *job)
{
	tid_lock_take(&lock);
	run_on_our_stack(job);
	tid_lock_release(&lock);
}

static int run_at_first_module(struct dl_phdr_info *info, size_t size, void *job)
{
	(void)info;
	(void)size;
	run_locked(job);
	return 1;
}

/* The loader unmaps modules under the lock that it holds for this callback. */
static void run_with_loader(const struct job *job)
{
	if (dl_iterate_phdr != NULL)
		dl_iterate_phdr(run_at_first_module, (void *)job);
	else
		run_locked(job);
}

/* Ctrl-C and kill still end a program that has no handler for them. */
static uint64_t signals_to_hold(void)
{
	static const int endings[] = {SIGINT, SIGTERM};
	uint64_t held = HELD_SIGNALS;

	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		struct kernel_action action = {0};

		if (kernel_sigaction(endings[i], NULL, &action) == 0 && !action_is_handler(&action))
			held &= ~SIGNAL_BIT(endings[i]);
	}
	return held;
}

static void run_transparently(void (*run)(const struct job *job), const struct job *job)
{
	if (tid_lock_is_ours(&lock)) {
		job->work(job->context);
		return;
	}
	const uint64_t held = signals_hold_some(signals_to_hold());

	thread_ignore_begin();
	run(job);
	thread_ignore_end();
	signals_release(held);
}

void with_instrument_lock(void (*work)(void *context), void *context)
{
	run_transparently(run_locked, &(struct job){work, context});
}

void with_loader_and_instrument_lock(void (*work)(void *context), void *context)
{
	run_transparently(run_with_loader, &(struct job){work, context});
}

bool instrument_lock_is_held(void)
{
	return tid_lock_is_held(&lock);
}
