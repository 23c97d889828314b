#include "writer/bus_actions.h"

#include "os/thread_count.h"

#include "base/hit_path.h"

static bool is_on, has_opened;
static bool is_opened[LAST_SIGNAL + 1];

/* The program may block all but SIGBUS itself, so such a mask is no sign of an opened handler. */
static bool may_spare_bus;

static bool opens(int number, const struct kernel_action *action)
{
	/* The kernel's actions for these two are not always the program's. */
	if (number == SIGBUS || number == SIGTRAP || !mask_blocks_nearly_all(action->mask))
		return false;
	if (mask_spares_bus(action->mask)) {
		STORE_RELEASE(may_spare_bus, true);
		STORE_RELEASE(is_opened[number], false);
		return false;
	}
	if (!action_is_handler(action))
		return false;
	STORE_RELEASE(is_opened[number], true);
	STORE_RELEASE(has_opened, true);
	return true;
}

void bus_actions_start(void)
{
	may_spare_bus = process_has_other_threads() || mask_spares_bus(kernel_mask());
	for (int number = 1; number <= LAST_SIGNAL; number++) {
		struct kernel_action action = {0};

		if (kernel_sigaction(number, NULL, &action) == 0 && opens(number, &action)) {
			action.mask &= ~SIGNAL_BIT(SIGBUS);
			kernel_sigaction(number, &action, NULL);
		}
	}
	STORE_RELEASE(is_on, true);
}

void bus_actions_stop(void)
{
	STORE_RELEASE(is_on, false);
	for (int number = 1; number <= LAST_SIGNAL; number++) {
		struct kernel_action action;

		if (bus_actions_read(number, &action))
			kernel_sigaction(number, &action, NULL);
		STORE_RELEASE(is_opened[number], false);
	}
	STORE_RELEASE(has_opened, false);
}

bool bus_actions_opens(int number, const struct sigaction *wanted)
{
	return LOAD_ACQUIRE(is_on) && number >= 1 && number <= LAST_SIGNAL &&
	       opens(number, &(struct kernel_action){
				     .handler.simple = wanted->sa_handler,
				     .mask = *(const signal_mask *)(const void *)&wanted->sa_mask,
			     });
}

bool bus_actions_read(int number, struct kernel_action *action)
{
	*action = (struct kernel_action){0};
	if (number < 1 || number > LAST_SIGNAL || !LOAD_ACQUIRE(is_opened[number]) ||
	    kernel_sigaction(number, NULL, action) != 0 || !mask_spares_bus(action->mask))
		return false;
	action->mask |= SIGNAL_BIT(SIGBUS);
	return true;
}

void bus_actions_note_mask(uint64_t mask)
{
	if (mask_spares_bus(mask))
		STORE_RELEASE(may_spare_bus, true);
}

bool bus_actions_in_opened_handler(void)
{
	return LOAD_ACQUIRE(has_opened) && !LOAD_ACQUIRE(may_spare_bus) &&
	       mask_spares_bus(kernel_mask());
}
