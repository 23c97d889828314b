/* Launches a program that no library can be preloaded into, by mapping the image as it starts. */
#pragma once

#include "launch/child.h"
#include "launch/launch.h"

/* Refuses the options that such a program cannot have. */
bool static_launch_check(const struct options *options, const char *name, struct error *err);

/* As child_release. If the image cannot start, it says why, and the program runs unprofiled.
 * If the child cannot be traced, it says so, ends the child and returns ECANCELED. */
int static_launch_release(struct child *child, const struct launch *launch, const char *name);
