#include "signals/toggle.h"

#include "common/profile_file.h"
#include "hit/hit.h"
#include "record/record.h"

#include "common/hit_path.h"

static bool began_paused;
static uint32_t flips;

static bool flip(void)
{
	hit_toggle();
	return FETCH_ADD(flips, 1) % 2 == 0;
}

void toggle_begin(const struct options *options)
{
	began_paused = options->paused;
	flips = 0;
	if (options->signal != 0 && (LOAD(record_store->header->flags) & PROFILE_TOGGLED) != 0)
		flip();
}

void toggle_on_signal(int number)
{
	const struct store *store = LOAD(record_store);

	(void)number;
	if (store == NULL)
		return;
	if (flip())
		__atomic_fetch_or(&store->header->flags, PROFILE_TOGGLED | PROFILE_WINDOWED,
				  __ATOMIC_SEQ_CST);
	else
		__atomic_fetch_and(&store->header->flags, ~PROFILE_TOGGLED, __ATOMIC_SEQ_CST);
}

bool toggle_on(void)
{
	const bool flipped = LOAD(flips) % 2 != 0;

	if (began_paused == flipped)
		return false;
	flip();
	return true;
}
