/*
 * A ptrace stop ends a blocking call that is partly done, such as a large write, with a short
 * count. The tracer then sends the thread to resume_transfer, which does the rest and returns the
 * sum to where the system call was made. It needs the tracer no more.
 *
 * It waits in poll first where it can, since any handler ends that, as it would have ended the
 * first call. An array of iovecs takes two steps, the part that was begun and then the program's
 * own later parts, so that the frame is small enough for a goroutine's stack.
 */
#pragma once

/* The words of struct msghdr. */
#define MESSAGE_VECTOR 2
#define MESSAGE_PARTS 3
#define MESSAGE_CONTROL 4
#define MESSAGE_CONTROL_BYTES 5
#define MESSAGE_FLAGS 6
#define MESSAGE_WORDS 7

/* The words of the frame that the tracer puts on the thread's stack. */
#define TRANSFER_DONE 0 /* the result so far */
#define TRANSFER_NUMBER 1
#define TRANSFER_ARGUMENTS 2 /* the first four; the others stay in their registers */
#define TRANSFER_SAVED 6     /* the program's values of those four registers */
#define TRANSFER_FLAGS 10
#define TRANSFER_POLLFD 11 /* with a negative descriptor, there is no poll */
#define TRANSFER_TIMEOUT 13
#define TRANSFER_LAST_EVENTS 14 /* with one of these from poll, nothing more is transferred */
#define TRANSFER_PART 15        /* the iovec of the first step */
#define TRANSFER_LATER 17       /* the address and the number of the later parts */
#define TRANSFER_LATER_AT 19    /* where the second step takes those two from; 0 if there is none */
#define TRANSFER_CONTROL_ROOM 20
#define TRANSFER_OWN_MESSAGE 21 /* the msghdr that gets the length of control data, and flags */
#define TRANSFER_MESSAGE 22
#define TRANSFER_PC (TRANSFER_MESSAGE + MESSAGE_WORDS)
/* Above the pc lies the program's red zone. i386 has none, and keeps socketcall's arguments there.
 */
#define TRANSFER_SOCKETCALL (TRANSFER_PC + 1)
#define TRANSFER_WORDS (TRANSFER_PC + 1 + 16)

/* The code starts with the system call for poll, and has the program's own at this offset. */
#define RESUME_TRANSFER_CALL 64
#define RESUME_TRANSFER_BYTES 384
/* Its last four bytes name this layout, since the tracer may be of another release. */
#define RESUME_TRANSFER_LAYOUT 0x32726678

#ifndef __ASSEMBLER__
#include "base/compiler.h"

HIDDEN void resume_transfer(void);
#endif
