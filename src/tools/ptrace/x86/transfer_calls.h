/* The system calls that a stop can end when they are partly done. */
#pragma once

#include "ptrace/x86/tracee.h"

enum transfer_shape {
	SHAPE_BUFFER,   /* fd, buffer, size */
	SHAPE_VECTOR,   /* fd, iovecs, count */
	SHAPE_MESSAGE,  /* fd, msghdr */
	SHAPE_MESSAGES, /* fd, mmsghdrs, count */
	SHAPE_FILE,     /* fd, source, offset, size */
	SHAPE_SPLICE,   /* source, offset, fd, offset, size, flags */
	SHAPE_RANGE,    /* the same, between files */
	SHAPE_RANDOM,   /* buffer, size */
	SHAPE_EVENTS,   /* context, least, most, events */
	SHAPE_RING,     /* fd, to submit, least to complete, flags */
};

struct transfer_call {
	enum transfer_shape shape;
	int fd; /* that it waits for */
	bool receives;
	bool is_socketcall; /* then its arguments are in memory */
	uint64_t flags;     /* of MSG_ */
	uint64_t registers[CALL_ARGUMENTS], arguments[CALL_ARGUMENTS];
};

/* False unless the thread is at the end of such a call. */
bool transfer_call_find(struct transfer_call *call, const struct tracee *thread);

/* Reads words of the thread's size. */
bool transfer_read_words(const struct tracee *thread, uint64_t address, uint64_t *words,
			 size_t count);

/*
 * recvmsg overwrites the size of its control buffer as it returns. So this is called before the
 * stop, and notes that size if the thread waits there.
 */
struct control_buffer transfer_note_control_buffer(pid_t tid);
