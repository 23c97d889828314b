/* Checks each argN of a SPEC against the local function that it was applied to. */
#pragma once

#include "symbolize/findings.h"

void moved_arguments_find(struct findings *findings);
