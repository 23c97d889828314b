/*
 * Keeps the figures of Ruby's threads apart. Ruby reuses a native thread for one after another, and
 * under RUBY_MN_THREADS=1 runs many on each.
 */
#pragma once

/* With the interpreter's lock held. */
void ruby_threads_watch(void);
void ruby_threads_unwatch(void);
