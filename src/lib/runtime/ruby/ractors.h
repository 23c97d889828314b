/*
 * Ruby 3.1 crashes if a Ractor starts while any hook on objects or the collector is set, and no
 * version tells a hook of another Ractor's events. So recording must end before the first one.
 * Hold the interpreter's lock.
 */
#pragma once

#include <stdbool.h>

/* Has `before_ractor` called at each Ractor.new. False if one has run already, or may unseen. */
bool ruby_ractors_watch(void (*before_ractor)(void));
