/* Follows Ruby's garbage collector: its phase, its count, and when addresses change meaning. */
#pragma once

#include "runtime/ruby/ruby_names.h"

/* Changes whenever a frame or a class may have been freed or moved. */
extern HIDDEN uint32_t ruby_generation;

/* With the interpreter's lock held. */
void ruby_collector_watch(void);
void ruby_collector_unwatch(void);

/* RUBY_MARKING or RUBY_SWEEPING while the collector runs in this thread, else RUBY_NO_FRAME. */
enum ruby_pseudo_frame ruby_collector_phase(void);

/* Whether it runs in any thread: objects are then not fit to read. */
bool ruby_collector_is_running(void);

/* Collects once more, uncounted, so that what stays live is what the program retains. */
void ruby_collector_settle(void);
