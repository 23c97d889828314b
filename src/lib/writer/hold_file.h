/* The process's side of format/file_request.h. Not for the hit path. */
#pragma once

#include "format/profile_format.h"

/*
 * Waits until the launcher has the module's file open, if it might not find that file later. That
 * takes two context switches, and at most a quarter of a second in a whole run.
 */
void hold_file(profile_ref module, const char *path);
