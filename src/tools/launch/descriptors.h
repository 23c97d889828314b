/* Keeps the launcher's descriptors from changing what the program or its peers see. */
#pragma once

#include "base/compiler.h"

/* Keeps our own files from landing on 0, 1 or 2. The program still finds those closed. */
void descriptors_fill_standard(void);

/*
 * Closes all but standard error and the two that are named, so that when the program closes a pipe,
 * the other end sees it.
 */
void descriptors_close_others(int kept, int also_kept, bool keep_output);
