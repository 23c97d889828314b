/* --symbolize: stores the names that were found in each profile, and says what they add to it. */
#pragma once

#include "query/inputs.h"

#include <stdio.h>

bool store_names(const struct inputs *inputs, FILE *messages, struct error *err);
