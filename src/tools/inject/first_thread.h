/*
 * Maps the image into a program that is being launched and has no libc to preload into: a static
 * one, or Go. It is traced from its exec until it has thread-local storage, which is before its
 * first allocation and its constructors.
 */
#pragma once

#include "inject/image_call.h"

/* Call it on a child of ours, before that execs. */
bool first_thread_seize(pid_t child, struct error *err);

/*
 * Follows the child and starts the session. The child then runs untraced, also after a failure.
 * `has_loader` is for Go, whose threads differ from the one that a dynamic loader sets up first.
 * True if the child ends first: its status is left to be waited for.
 */
bool first_thread_start(pid_t child, const struct inject_settings *settings, bool has_loader,
			struct error *err);
