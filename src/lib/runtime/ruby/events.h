/* Ruby's objects and method calls, as its event hooks report them. Hold the interpreter's lock. */
#pragma once

#include "config/options.h"

void ruby_events_watch(const struct options *options);

/* At a regular end: collects the garbage, so that the objects left are the retained ones. */
void ruby_events_finish(void);

void ruby_events_unwatch(void);
