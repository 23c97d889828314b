#include "session/toggle.h"

#include "session/session.h"
#include "writer/shared_records.h"

#include "base/hit_path.h"

#define EITHER_STATE ((uint32_t)(PROFILE_SIGNALLED_ON | PROFILE_SIGNALLED_OFF))

static uint32_t state_as_flag(void)
{
	return (LOAD_ACQUIRE(session.paused) & PAUSE_TOGGLED) != 0 ? PROFILE_SIGNALLED_OFF
								   : PROFILE_SIGNALLED_ON;
}

void toggle_begin(void)
{
	const uint32_t last = LOAD_ACQUIRE(record_store->header->flags) & EITHER_STATE;

	if (last != 0 && last != state_as_flag())
		session_toggle();
}

void toggle_on_signal(int number)
{
	const struct store *store = LOAD_ACQUIRE(record_store);
	uint32_t flags = 0;

	(void)number;
	if (store == NULL)
		return;
	session_toggle();
	do
		flags = LOAD_ACQUIRE(store->header->flags);
	while (!COMPARE_AND_SWAP(store->header->flags, flags,
				 (flags & ~EITHER_STATE) | state_as_flag()));
}
