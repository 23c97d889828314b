/*
 * Makes the launcher transparent to its parent: it forwards signals to the program, once each,
 * stops when the program stops, and ends as the program did.
 */
#pragma once

#include "launch/worker.h"

/* Returns the program's wait status, once it has ended. Every signal must be blocked. */
int supervise(pid_t program, struct worker *worker);

/* Exits with the code of a wait status, or dies of its signal without a core dump. */
_Noreturn void supervise_end_as(int wait_status);
