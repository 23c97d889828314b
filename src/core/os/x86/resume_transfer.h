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

#include "os/message_words.h"

/* The words of the frame that the tracer puts on the thread's stack. */
#define TRANSFER_DONE 0 /* the result so far */
#define TRANSFER_NUMBER 1
#define TRANSFER_ARGUMENTS 2
#define TRANSFER_SAVED 8 /* the program's values of the six registers for arguments */
#define TRANSFER_FLAGS 14
#define TRANSFER_POLLFD 15 /* with a negative descriptor, there is no poll */
#define TRANSFER_TIMEOUT 17
#define TRANSFER_LAST_EVENTS 18 /* with one of these from poll, nothing more is transferred */
#define TRANSFER_PART 19        /* the iovec of the first step */
#define TRANSFER_LATER 21       /* the address and the number of the later parts */
#define TRANSFER_LATER_AT 23    /* where the second step takes those two from; 0 if there is none */
#define TRANSFER_CONTROL_ROOM 24
#define TRANSFER_OWN_MESSAGE 25 /* the msghdr that gets the length of control data, and flags */
#define TRANSFER_MESSAGE 26
#define TRANSFER_PC (TRANSFER_MESSAGE + MESSAGE_WORDS)
/* Above the pc lies the program's red zone. i386 has none, and keeps socketcall's arguments there.
 */
#define TRANSFER_SOCKETCALL (TRANSFER_PC + 1)
#define TRANSFER_WORDS (TRANSFER_PC + 1 + 16)

#define SYS_POLL_X86_64 7
#define SYS_POLL_I386 168

/* The code starts with the system call for poll, and has the program's own at this offset. */
#define RESUME_TRANSFER_CALL 72
#define RESUME_TRANSFER_BYTES 384
/* Its last four bytes name this layout, since the tracer may be of another release. */
#define RESUME_TRANSFER_LAYOUT 0x33726678

#ifndef __ASSEMBLER__
#include "base/compiler.h"

HIDDEN void resume_transfer(void);
#endif
