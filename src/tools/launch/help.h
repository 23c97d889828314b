/* What the launcher prints in place of a run. */
#pragma once

#include "config/options.h"

void help_print(enum options_request request);
