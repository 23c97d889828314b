/*
 * The C library's frames above main or a thread's function, such as _start and start_thread. They
 * are in every stack and tell nothing, so the views for people fold them. Exports keep them.
 */
#pragma once

#include "query/selection.h"

/* By node. A node that is charged for something itself is never one. Free the result. */
bool *startup_nodes(const struct selection *selection);

/* By frame: whether all of its nodes are. Free the result. */
bool *startup_frames(const struct selection *selection);
