/* Finds libtrapprof.so relative to the launcher, so that a build tree or a prefix can move. */
#pragma once

#include "base/error.h"

/*
 * The value for LD_PRELOAD: what it holds now, then a path that gives each process the library of
 * its own word size. Free it. NULL if there is no library for `word_bits` (0 if unknown).
 */
char *library_preload_list(unsigned word_bits, struct error *err);
