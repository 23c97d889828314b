/* The probes that hit.h hands out, and their actions. Not for the hit path. */
#pragma once

#include "session/action.h"

/* Makes the thunks usable. */
bool targets_prepare_returns(void);

/* Takes every action off every probe. */
void targets_drop_actions(void);
