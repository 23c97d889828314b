/* How a call on another process's descriptor waits. */
#pragma once

#include <sys/types.h>

#include "base/compiler.h"

enum descriptor_kind {
	DESCRIPTOR_NEVER_WAITS, /* most devices, or anything with O_NONBLOCK */
	DESCRIPTOR_FILE,        /* a stop ends only a copy into it from another descriptor */
	DESCRIPTOR_ENDLESS,     /* /dev/zero or /dev/urandom, whose reads end at any stop */
	DESCRIPTOR_PIPE,
	DESCRIPTOR_TERMINAL,
	DESCRIPTOR_STREAM,
	DESCRIPTOR_DATAGRAMS,
};

struct descriptor {
	enum descriptor_kind kind;
	bool can_poll;      /* poll with `timeout_ms` waits as long as the call itself would */
	int timeout_ms;     /* or -1 */
	size_t least_bytes; /* that a read waits for: SO_RCVLOWAT or VMIN */
};

/* Without pidfd_getfd (Linux 5.6), only the kind is known of a socket or a terminal. */
struct descriptor descriptor_examine(pid_t pid, pid_t tid, int fd, bool receives);

/* Whether a read would find something. False too without pidfd_getfd. */
bool descriptor_has_input(pid_t pid, int fd);

/*
 * In most kernels an interrupted recvmmsg leaves its error in the socket, for the next call. Takes
 * that out. False if the call had met another error.
 */
bool descriptor_clear_interruption(pid_t pid, int fd);
