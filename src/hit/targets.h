/* The probes that hit.h hands out, and their actions. Not for the hit path. */
#pragma once

#include "hit/action.h"

/* Makes the thunks usable. */
bool targets_prepare_returns(void);

/* Takes every action off every probe. */
void targets_drop_actions(void);

/* An index for an action that belongs to no probe. */
uint32_t targets_next_action_index(void);
