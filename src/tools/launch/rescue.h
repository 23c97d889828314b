/* Finds the profile again after someone has renamed, deleted, replaced or emptied it. */
#pragma once

#include "launch/launch.h"

/*
 * Makes `launch` name a file that holds this run, and says so if that is another than before.
 * False, after a message, if the run's counts are lost.
 */
bool rescue_profile(struct launch *launch);
