/* Finds libtrapprof.so relative to the launcher, so that a build tree or a prefix can move. */
#pragma once

#include "launch/program.h"

/*
 * The value for LD_PRELOAD: what it holds now, then a path that gives each process the library of
 * its own word size. Free it. NULL if there is no library for the program's.
 */
char *library_preload_list(const struct program *program, struct error *err);

/* The paths of the 64-bit and the 32-bit image. The second is NULL if there is none. */
bool library_find_images(const char *paths[2], struct error *err);
