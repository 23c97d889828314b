#include "patch/trap.h"

#include "os/sigmask.h"
#include "patch/stub_region.h"
#include "patch/text_memory.h"
#include "patch/x86/encoding.h"

#include "base/hit_path.h"

static bool leapfrogs_ended, has_fault_handler;

/* The leapfrog that is between its breakpoints. There is one thread, with signals blocked. */
static struct {
	const struct patch_site *site;
	uint64_t mask;
	uint8_t covered[2];
} pending_leap;

void trap_end_leapfrogs(void)
{
	STORE_RELEASE(leapfrogs_ended, true);
}

bool trap_leapfrogs_ended(void)
{
	return LOAD_ACQUIRE(leapfrogs_ended);
}

void trap_note_fault_handler(void)
{
	STORE_RELEASE(has_fault_handler, true);
}

static uint8_t swap_byte(uintptr_t address, uint8_t byte)
{
	const uint8_t old = *(const volatile uint8_t *)address;

	text_write(address, &byte, 1);
	return old;
}

/*
 * While the first breakpoint is away, a signal handler could call the function unseen, or leave by
 * longjmp. So signals are blocked from here until the handler of the second breakpoint returns.
 */
static bool start_leap(const struct patch_site *site, ucontext_t *context)
{
	const uint64_t held = HELD_SIGNALS;
	const struct leap *leap = site->leap;

	if (LOAD_ACQUIRE(leapfrogs_ended) || (leap->may_fault && LOAD_ACQUIRE(has_fault_handler)) ||
	    sys_failed(kernel_sigprocmask(SIG_BLOCK, &held, NULL)))
		return false;
	/* A handler may have started a thread just before, or kill() sent a SIGTRAP meanwhile. */
	if (LOAD_ACQUIRE(leapfrogs_ended) || pending_leap.site != NULL)
		return false;
	pending_leap.site = site;
	pending_leap.mask = *context_mask(context);
	*context_mask(context) |= held | SIGNAL_BIT(SIGSTKFLT);
	swap_byte(site->address, site->original[0]);
	for (size_t i = 0; i < leap->count; i++)
		pending_leap.covered[i] = swap_byte(leap->exits[i].address, BREAKPOINT_BYTE);
	return true;
}

static bool finish_leap(uintptr_t breakpoint, ucontext_t *context)
{
	const struct patch_site *site = pending_leap.site;
	const struct leap *leap = site->leap;
	const struct leap_exit *leap_exit = &leap->exits[leap->count - 1];

	if (leap_exit->address != breakpoint)
		leap_exit = &leap->exits[0];
	if (leap_exit->address != breakpoint)
		return false;
	*context_register(context, CPU_PC) = (greg_t)leap_exit->resume;
	for (size_t i = leap->count; i-- > 0;)
		swap_byte(leap->exits[i].address, pending_leap.covered[i]);
	swap_byte(site->address, BREAKPOINT_BYTE);
	*context_mask(context) = pending_leap.mask;
	pending_leap.site = NULL;
	return true;
}

bool trap_handle(const siginfo_t *info, ucontext_t *context)
{
	greg_t *pc = context_register(context, CPU_PC);
	const uintptr_t breakpoint = (uintptr_t)*pc - 1;
	const bool is_from_breakpoint = info->si_code == SI_KERNEL;

	if (pending_leap.site != NULL && is_from_breakpoint && finish_leap(breakpoint, context))
		return true;
	const struct patch_site *site = patch_site_in((struct extent){breakpoint, breakpoint + 1});

	if (UNLIKELY(site == NULL || site->address != breakpoint || !site->is_breakpoint))
		return false;
	if (UNLIKELY(!is_from_breakpoint)) {
		/* The kernel merges two pending SIGTRAPs. Ours will come again. */
		if (site->moved > 1)
			*pc = (greg_t)breakpoint;
		return false;
	}
	/* A signal that lands in the hit is unwound through this context. */
	*pc = (greg_t)breakpoint;
	if (site->probe != NULL)
		site->probe->on_trap(site->probe, context);
	*pc = (greg_t)(site->leap != NULL && start_leap(site, context) ? breakpoint : site->resume);
	return true;
}
