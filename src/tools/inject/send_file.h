/* Gives a stopped process a descriptor of a file that it may be unable to open, or even to name. */
#pragma once

#include "inject/x86/borrow.h"

#define SEND_FILE_SCRATCH_BYTES 256

/*
 * Returns the process's new descriptor, which is close-on-exec, or -1. `scratch` is the address of
 * writable memory of ours in the process.
 */
int send_file(struct borrowed_thread *borrowed, int fd, uint64_t scratch, struct error *err);
