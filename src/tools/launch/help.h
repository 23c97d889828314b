/* --help, --version and the other options that print something and run no program. */
#pragma once

#include "config/options.h"

void help_print(enum options_request request);
