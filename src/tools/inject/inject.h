/*
 * Attaches to a running process, and detaches from it. format/image_control.h has the protocol.
 *
 * Each call does its work in a child process with a session of its own, and waits for that. So the
 * program is never left stopped or half patched by a signal to the launcher, not even by SIGKILL.
 */
#pragma once

#include "inject/image_call.h"

struct inject_result {
	struct call_outcome outcome; /* never IMAGE_BUSY */
	bool has_ended;              /* there is no such process, or no longer */
	uint64_t paused_ns;          /* the longest stop */
};

struct inject_result inject_attach(pid_t pid, const struct inject_settings *settings);

/* With a `run_id` of 0, from whichever run is recording it. */
struct inject_result inject_detach(pid_t pid, uint64_t run_id);

/* Whether it is a child of vfork or its like, which must be left alone until it execs. */
bool inject_shares_memory_with_parent(pid_t pid);
