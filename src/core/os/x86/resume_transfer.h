/*
 * A ptrace stop ends a blocking write that has sent some bytes, or a recv with MSG_WAITALL, with a
 * short count. The tracer then sends the thread to resume_transfer, which transfers the rest and
 * returns the sum to where the system call was made. It needs the tracer no more.
 *
 * It waits in poll first, since any handler ends that, as it would have ended the first call.
 */
#pragma once

/* The words of the frame that the tracer puts on the thread's stack. */
#define TRANSFER_DONE 0 /* bytes so far */
#define TRANSFER_NUMBER 1
#define TRANSFER_ARGUMENTS 2 /* the first three; the others stay in their registers */
#define TRANSFER_SAVED 5     /* the program's values of those three registers */
#define TRANSFER_FLAGS 8
#define TRANSFER_LAST_EVENTS 9 /* with one of these from poll, nothing more is transferred */
#define TRANSFER_POLLFD 10
#define TRANSFER_SCRATCH 12 /* for what the arguments point to */
#define TRANSFER_PC 91
/* Above the pc lies the red zone, which is the program's. */
#define TRANSFER_WORDS (TRANSFER_PC + 1 + 16)

/* The code is this long, and starts with the system call for poll. */
#define RESUME_TRANSFER_BYTES 128

#ifndef __ASSEMBLER__
#include "base/compiler.h"

HIDDEN void resume_transfer(void);
#endif
