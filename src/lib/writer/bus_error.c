#include "writer/bus_error.h"

#include "writer/bus_actions.h"

#include "base/hit_path.h"

#define BUS_BIT SIGNAL_BIT(SIGBUS)
#define SLOTS 4
#define NO_SLOT SLOTS

/*
 * Each slot has a handler of its own, so the kernel's action says which one is in force. A vfork
 * child, which shares this memory, can then set an action without changing its parent's.
 */
static struct {
	struct kernel_action program;
	struct sigaction wrapped;
} slots[SLOTS];

static struct store *guarded;
static bool may_open, has_opened;
static uint32_t starts;

static bool looks_opened(uint64_t mask)
{
	return LOAD_ACQUIRE(has_opened) && mask_spares_bus(mask);
}

static void install_default(size_t slot);

static void send_again(siginfo_t *info, bool is_for_thread)
{
	const long pid = SYS(getpid);

	if (is_for_thread)
		SYS(rt_tgsigqueueinfo, pid, SYS(gettid), SIGBUS, info);
	else if (sys_failed(SYS(rt_sigqueueinfo, pid, SIGBUS, info)))
		SYS(kill, pid, SIGBUS);
}

/* Does with any other SIGBUS what the kernel would have done. */
static void on_bus_error(size_t slot, siginfo_t *info, ucontext_t *context)
{
	const struct kernel_action program = slots[slot].program;
	const bool will_recur = info->si_code > 0 && info->si_code != BUS_MCEERR_AO;
	const bool is_blocked = looks_opened(*context_mask(context));
	struct store *store = LOAD_ACQUIRE(guarded);

	if (will_recur && store != NULL && store_survive_fault(store, info->si_addr))
		return;
	if (is_blocked) {
		*context_mask(context) |= BUS_BIT;
		if (!will_recur)
			send_again(info, info->si_code == SI_TKILL);
	} else if (action_is_handler(&program)) {
		if (program.flags & SA_RESETHAND)
			install_default((slot + 1) % SLOTS);
		program.handler.with_info(SIGBUS, info, context);
	} else {
		kernel_sigaction(SIGBUS, &(struct kernel_action){.handler.simple = SIG_DFL}, NULL);
		if (!will_recur)
			send_again(info, true);
	}
}

#define HANDLER(slot)                                                                              \
	static void on_bus_error_##slot(int number, siginfo_t *info, void *context)                \
	{                                                                                          \
		(void)number;                                                                      \
		on_bus_error(slot, info, context);                                                 \
	}
HANDLER(0)
HANDLER(1)
HANDLER(2)
HANDLER(3)

static signal_handler *const handlers[SLOTS] = {on_bus_error_0, on_bus_error_1, on_bus_error_2,
						on_bus_error_3};

static void install_default(size_t slot)
{
	const struct kernel_action ours = action_for(handlers[slot], 0);

	slots[slot].program = (struct kernel_action){.handler.simple = SIG_DFL};
	kernel_sigaction(SIGBUS, &ours, NULL);
}

static size_t slot_in_force(struct kernel_action *present)
{
	size_t slot = 0;

	*present = (struct kernel_action){0};
	kernel_sigaction(SIGBUS, NULL, present);
	while (slot < SLOTS && handlers[slot] != present->handler.with_info)
		slot++;
	return slot;
}

void bus_error_start(struct store *store)
{
	struct kernel_action present;

	STORE_RELEASE(guarded, store);
	FETCH_ADD(starts, 1);
	/* An exec must still find an ignored signal ignored. */
	if (slot_in_force(&present) != NO_SLOT || present.handler.simple == SIG_IGN)
		return;
	struct kernel_action ours =
		action_for(handlers[0], present.flags & (SA_ONSTACK | SA_RESTART | SA_NODEFER));

	ours.mask = present.mask;
	slots[0].program = present;
	kernel_sigaction(SIGBUS, &ours, NULL);
}

void bus_error_allow_unblocking(void)
{
	STORE_RELEASE(may_open, true);
}

bool bus_error_has_unblocked(void)
{
	return LOAD_ACQUIRE(has_opened);
}

void bus_error_stop(void)
{
	struct kernel_action present;
	const size_t slot = slot_in_force(&present);

	STORE_RELEASE(guarded, NULL);
	STORE_RELEASE(may_open, false);
	bus_actions_stop();
	if (slot == NO_SLOT)
		return;
	struct kernel_action program = slots[slot].program;

	program.mask = present.mask;
	if (program.restorer == NULL && (program.flags & KERNEL_SA_RESTORER))
		program.restorer = present.restorer;
	kernel_sigaction(SIGBUS, &program, NULL);
}

bool bus_error_read_action(struct sigaction *old)
{
	struct kernel_action present;
	const size_t slot = slot_in_force(&present);

	if (slot == NO_SLOT)
		return false;
	struct kernel_action program = slots[slot].program;

	program.restorer = program.flags & KERNEL_SA_RESTORER ? present.restorer : NULL;
	action_to_libc(&program, old);
	return true;
}

const struct sigaction *bus_error_wrap_action(const struct sigaction *wanted)
{
	struct kernel_action present;
	const size_t slot = (slot_in_force(&present) + 1) % SLOTS;
	struct sigaction *wrapped = &slots[slot].wrapped;

	if (LOAD_ACQUIRE(guarded) == NULL || wanted->sa_handler == SIG_IGN)
		return wanted;
	*wrapped = *wanted;
	/* libc adds its restorer. */
	slots[slot].program = (struct kernel_action){
		.handler.simple = wanted->sa_handler,
		.flags = (unsigned)wanted->sa_flags |
			 (action_for(NULL, 0).flags & KERNEL_SA_RESTORER),
		.mask = *mask_of_set(&wrapped->sa_mask) &
			~(SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP)),
	};
	wrapped->sa_sigaction = handlers[slot];
	wrapped->sa_flags = (int)((unsigned)wanted->sa_flags & ~SA_RESETHAND) | SA_SIGINFO;
	return wrapped;
}

static void forget_if_outdated(struct bus_mask *state)
{
	if (state->starts != LOAD_ACQUIRE(starts))
		*state = (struct bus_mask){BUS_MASK_INHERITED, starts};
}

static void open_mask(struct bus_mask *state)
{
	STORE_RELEASE(has_opened, true);
	*state = (struct bus_mask){BUS_MASK_OPENED, starts};
	kernel_sigprocmask(SIG_UNBLOCK, &(uint64_t){BUS_BIT}, NULL);
}

void bus_error_unblock(struct bus_mask *state)
{
	forget_if_outdated(state);
	if (state->kind > BUS_MASK_CHANGED || !LOAD_ACQUIRE(may_open))
		return;
	const uint64_t mask = kernel_mask();

	if (mask_blocks_nearly_all(mask) && (mask & BUS_BIT))
		open_mask(state);
	else if (state->kind == BUS_MASK_INHERITED && looks_opened(mask))
		state->kind = BUS_MASK_OPENED;
	else
		state->kind = BUS_MASK_HARMLESS;
}

void bus_error_unblock_in_handler(struct bus_mask *state, ucontext_t *context)
{
	signal_mask *mask = context_mask(context);

	if (!mask_blocks_nearly_all(*mask) || !(*mask & BUS_BIT) || !LOAD_ACQUIRE(may_open))
		return;
	*mask &= ~BUS_BIT;
	open_mask(state);
}

void bus_error_restore_mask(struct bus_mask *state)
{
	forget_if_outdated(state);
	const bool is_own = state->kind == BUS_MASK_CHANGED || state->kind == BUS_MASK_HARMLESS;

	if ((!is_own && LOAD_ACQUIRE(has_opened) && looks_opened(kernel_mask())) ||
	    bus_actions_in_opened_handler())
		kernel_sigprocmask(SIG_BLOCK, &(uint64_t){BUS_BIT}, NULL);
	else if (is_own)
		return;
	state->kind = BUS_MASK_CHANGED;
}
